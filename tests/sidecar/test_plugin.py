"""The plugin, in real pytest processes."""

import json
import os
import subprocess
import sys

import pytest

from flakeband.events import UsualRun
from tools.results import read_results
from tools.servers import FLAKEBAND

pytestmark = pytest.mark.slow

SUITE = """
import os, pathlib, pytest
def test_flaky(): raise TimeoutError("no answer")
def test_sound(record_property): record_property("hardware_id", "b7")
class TestOnce:
    def test_fails(self):
        assert not hasattr(self, "used")
        self.used, mark = True, pathlib.Path("mark")
        if not mark.exists():
            mark.touch()
            raise OSError("first time")
@pytest.mark.parametrize("x", ["a::b/c.py", "é\\x07", "[1]"])
def test_named(x): pass
@pytest.mark.skip
def test_skipped(): pass
"""
FLAKY, ONCE = "t.test_a::test_flaky", "t.test_a.TestOnce::test_fails"
PLUGINS = {"-n": "xdist.plugin", "--reruns": "pytest_rerunfailures", "--cov": "pytest_cov.plugin"}


@pytest.fixture(autouse=True)
def _a_suite(here):
    (here / "t").mkdir()
    (here / "t/test_a.py").write_text(SUITE)


def run_pytest(*options, under=()):
    """Only the plugins that the options need are loaded, since each costs time."""
    needed = [name for flag, name in PLUGINS.items() if flag in options]
    loaded = [f"-p{name}" for name in ["flakeband", *needed]]
    return subprocess.run(
        [*under, sys.executable, "-m", "pytest", *loaded, *options],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )


def statuses(gateway, test_id):
    return [attempt.status for attempt in gateway.attempts if attempt.test_id == test_id]


@pytest.fixture
def known_flake(gateway, here):
    (here / "mark").touch()
    assert run_pytest("--flakeband").returncode == 1
    gateway.lists(FLAKY, signatures=[gateway.jobs[0].failures[0].signature])


def test_while_off_it_sends_and_imports_nothing(gateway, here):
    check = "import sys\ndef test(): assert not {'flakeband.events', 'msgspec'} & set(sys.modules)"
    (here / "test_off.py").write_text(check)
    done = run_pytest("test_off.py")
    assert (done.returncode, gateway.tokens) == (0, [])
    assert "flakeband:" not in done.stdout


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_every_attempt_is_recorded_under_the_id_of_the_junit_file(gateway, workers):
    assert run_pytest("--flakeband", "--reruns", "1", "--junitxml=a.xml", *workers).returncode == 1
    assert (statuses(gateway, FLAKY), statuses(gateway, ONCE)) == (["fail"] * 2, ["fail", "pass"])
    assert sorted((a.test_id, a.attempt, a.status) for a in gateway.attempts) == sorted(
        (r.test_id, r.attempt, r.status) for r in read_results("a.xml")
    )
    assert all(a.error_message for a in gateway.attempts if a.status == "fail")
    assert [a.hardware_id for a in gateway.attempts if "sound" in a.test_id] == ["b7"]


@pytest.mark.usefixtures("known_flake")
def test_a_known_flake_is_excused_only_in_a_whole_run(here, gateway):
    # pytest's word that it finished outweighs any comparison.
    gateway.listing.usual_runs = [UsualRun(env_id=gateway.jobs[0].env_id, fewest_runs=99)]
    done = run_pytest("--flakeband")
    assert (done.returncode, "may merge" in done.stdout) == (0, True)
    assert run_pytest("--flakeband", "-x").returncode == 1
    assert [job.complete for job in gateway.jobs[-2:]] == [True, False]
    done = run_pytest("--flakeband", "--cov", "--cov-fail-under=100")
    assert (done.returncode, "missed coverage" in done.stdout) == (1, True)
    (here / "t/test_b.py").write_text("import missing")
    assert run_pytest("--flakeband", "--continue-on-collection-errors").returncode == 1
    (here / "t/test_b.py").write_text("def test(): raise KeyboardInterrupt")
    assert run_pytest("--flakeband").returncode == 2


@pytest.mark.usefixtures("known_flake")
def test_under_run_the_junit_file_has_the_plugins_signature_and_its_doubts(gateway, here):
    under = *FLAKEBAND, "run", "--json", "--report", "a.xml", "--"
    done = run_pytest("--junitxml=a.xml", "--reruns", "1", "--flakeband", under=under)
    assert (done.returncode, json.loads(done.stdout)["excused"]) == (0, [FLAKY])
    assert len(gateway.jobs) == 2
    (here / "conftest.py").write_text("def pytest_configure(config): config.option.maxfail = 1")
    assert "never ran" in run_pytest("--junitxml=a.xml", under=under).stdout


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_only_a_yellow_retryable_test_is_retried_and_only_once(gateway, here, workers):
    (here / "t/test_b.py").write_text("def test_no(): assert 0\ndef test_green(): assert 0")
    gateway.rules(
        '[[tests]]\nmatch = "*"\nretryable = true\n[[tests]]\nmatch = "*_no"\nretryable = false'
    )
    for test_id in (FLAKY, ONCE, "t.test_b::test_no"):
        gateway.lists(test_id, "yellow")
    done = run_pytest("--flakeband", "-v", "--junitxml=a.xml", *workers)
    assert (statuses(gateway, FLAKY), statuses(gateway, ONCE)) == (["fail"] * 2, ["fail", "pass"])
    assert [a.status for a in gateway.attempts if "test_b" in a.test_id] == ["fail"] * 2
    assert done.stdout.count("RERUN") == 2
    assert [r.status for r in read_results("a.xml") if r.test_id == ONCE] == ["fail", "pass"]


def test_mode_block_leaves_out_red_tests_except_at_night(gateway, here):
    (here / "mark").touch()
    gateway.rules('mode = "block"')
    gateway.lists(FLAKY, "red")
    done = run_pytest("--flakeband")
    assert (done.returncode, "1 deselected" in done.stdout) == (0, True)
    assert statuses(gateway, FLAKY) == []
    run_pytest("--flakeband", "--flakeband-nightly")
    assert statuses(gateway, FLAKY) == ["fail"]
