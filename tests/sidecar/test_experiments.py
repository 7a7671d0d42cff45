"""Chosen tests, run again by real pytest and Go, and by a command of the user's."""

import shlex
import sys

import pytest

from flakeband.reports.model import Case
from flakeband.runners.command_text import without_shell
from flakeband.runners.go_command import parse
from flakeband.runners.invocation import Invocation
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.experiments.experiment import Experiment, Observation
from flakeband.sidecar.experiments.lab import Lab
from flakeband.sidecar.experiments.repeating import repeat_and_rate
from flakeband.sidecar.intake import Intake
from flakeband.sidecar.settings import Settings

pytestmark = pytest.mark.slow

PYTEST = [sys.executable, "-m", "pytest"]
SUITE = """
import os, time, pytest
state = []
def test_login(): state.append(1)
@pytest.mark.flaky(reruns=2)
def test_cart(): assert not state
@pytest.mark.parametrize("x", ["a b::c[1]", object()], ids=str)
def test_named(x): pass
def test_moody():
    if os.environ.get("MOOD") == "skip": pytest.skip()
    if os.environ.get("MOOD") == "hang": time.sleep(600)
"""
LOGIN, CART, MOODY = (f"test_a::test_{name}" for name in ("login", "cart", "moody"))


def after_first(command, *reports, **options):
    lab = Lab(command, reports, Intake(Context(Settings())), for_experiments=True, **options)
    return lab, lab.run_first(Invocation(command=command))


def test_pytest_runs_chosen_tests_in_order_and_leaves_the_jobs_files_alone(here):
    (here / "test_a.py").write_text(SUITE)
    options = ["-n1", "--junitxml=r.xml", "--cov=.", "--cov-report=xml"]
    lab, first = after_first([*PYTEST, *options], "r.xml")
    files = [here / name for name in ("r.xml", ".coverage", "coverage.xml")]
    files.append(here / ".pytest_cache/v/cache/lastfailed")
    written = [file.read_bytes() for file in files]
    named = [case.test_id for case in first.reports[0].cases if "named" in case.test_id]
    assert lab.before(CART) == [LOGIN]

    seen = lab.run(Experiment([CART, *named, LOGIN, "gone"], times=2, one_process=True))

    assert [case.status for case in seen.attempts[CART]] == ["pass", "fail"]  # and no retry
    assert [seen.passes(each) for each in [*named, "gone"]] == [2, 2, 0]
    assert (seen.commands, seen.others, seen.faults) == (1, [], [])
    assert [file.read_bytes() for file in files] == written


def test_a_skip_is_no_pass_and_neither_is_a_test_that_outlasts_the_time(here, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (here / "test_a.py").write_text(SUITE)
    lab, _ = after_first(PYTEST)

    skipped = lab.run(Experiment([MOODY], variables={"MOOD": "skip"}))
    hung = lab.run(Experiment([MOODY], times=5, variables={"MOOD": "hang"}, seconds=1))

    assert skipped.attempts == hung.attempts == {MOODY: []}
    assert (hung.timed_out, hung.commands) == (True, 1)


def test_a_rerun_command_gets_ids_as_arguments_and_the_first_report_is_put_back(here):
    (here / "run.py").write_text(
        "import sys\n"
        "names = [each.split('::')[1] for each in sys.argv[1:]]\n"
        "body = '' if names else '<failure message=\"no\"/>'\n"
        'cases = [f\'<testcase classname="s" name="{n}">{body}</testcase>\''
        " for n in names or ['a $(b)', 'c']]\n"
        "open('r.xml', 'w').write(f'<testsuite>{str().join(cases)}</testsuite>')\n"
    )
    command = [sys.executable, "-S", "run.py"]
    lab, _ = after_first(command, "r.xml", rerun_command=f"{shlex.join(command)} {{tests}}")
    written = (here / "r.xml").read_bytes()

    seen = lab.run(Experiment(["s::c", "s::a $(b)"], times=2))

    assert [case.test_id for case in seen.reports[0].cases] == ["s::c", "s::a $(b)"]
    assert (seen.passes("s::a $(b)"), lab.before("s::c")) == (2, ["s::a $(b)"])
    assert (here / "r.xml").read_bytes() == written


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        ("go test -race -tags a ./... -run X", ["./..."]),
        ("go test -ldflags -s ./a ./b -args -x y", ["./a", "./b"]),
        ("gotestsum --junitfile r.xml", ["./..."]),
        ("go tool gotestsum --packages=./a -- -count 2", ["./a"]),
    ],
)
def test_a_go_commands_packages_are_told_from_its_flags(command, packages):
    assert parse(command.split()).packages == packages


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("pytest -k 'a or (b)'\n", ["pytest", "-k", "a or (b)"]),
        ("TZ=UTC go test ./...", ["env", "TZ=UTC", "go", "test", "./..."]),
        ("make migrate && pytest", None),
        ("make migrate\npytest", None),
        ('pytest "$FILES"', None),
    ],
)
def test_only_a_script_of_one_plain_command_is_taken_out_of_its_shell(script, words):
    command = ["bash", "-eo", "pipefail", "-c", script]
    assert without_shell(command) == (words or command)


def test_a_test_that_passes_once_in_a_process_is_not_rated_flaky():
    class OncePerProcess:
        def run(self, experiment):
            cases = [Case("t", "fail" if n else "pass") for n in range(experiment.times)]
            return Observation(attempts={"t": cases}, commands=1)

    rate = repeat_and_rate(OncePerProcess(), Experiment(["t"], times=30)).rate("t")
    assert (rate.hits, rate.runs) == (0, 30)


GO = """package shop
import ("os"; "testing")
func TestFirst(t *testing.T) {}
func TestCart(t *testing.T) {
    for _, name := range []string{"should (fail)", "should (fail) too", "a|b/[c"} {
        t.Run(name, func(t *testing.T) { if os.Getenv("MEND") == "" { t.Error("no") } })
    }
}
"""


@pytest.mark.tools
def test_go_reruns_a_subtest_by_its_escaped_name_and_never_from_the_cache(here, capfd):
    (here / "go.mod").write_text("module shop\ngo 1.21\n")
    (here / "a_test.go").write_text(GO)
    lab, _ = after_first(["go", "test", "-vet=off", "-coverprofile=c.out", "./..."])
    chosen = ["shop::TestCart/should_(fail)", "shop::TestCart/a|b/[c"]
    written = (here / "c.out").stat().st_mtime_ns
    shown = capfd.readouterr().out
    assert "--- FAIL: TestCart/should_(fail)" in shown
    assert "Action" not in shown
    assert lab.before(chosen[0]) == ["shop::TestFirst"]
    assert lab.along(chosen[:1]) == ["shop::TestCart"]

    seen = lab.run(Experiment(chosen, times=3, one_process=True, variables={"MEND": "1"}))

    assert ([seen.passes(each) for each in chosen], seen.others) == ([3, 3], [])
    assert (here / "c.out").stat().st_mtime_ns == written
