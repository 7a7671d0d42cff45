"""With real runners: a quarantined test is given a real bug that looks like its flake."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from flakeband.events import Result
from tests.builders import Story
from tests.sidecar.lookalike_projects import PROJECTS, Project
from tests.sidecar.stage import answer, flakeband

TEXT = "error_message", "stack_trace", "source_hash"


def run(project, mood):
    """The failures, as `parse --json` gives them."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"MOOD": mood, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run(project.command, shell=True, env=env, capture_output=True)
    lines = flakeband("parse", "--json", project.report).stdout_bytes
    failures = [r for r in msgspec.json.Decoder(Result).decode_lines(lines) if r.status == "fail"]
    assert len(failures) == project.tests
    return failures


def quarantine(flakes, policy=""):
    """The list, after each of these failures has been followed by a pass on three commits."""
    story = Story(policy)
    for flake in flakes * 3:
        results = story.results_of({flake.test_id: "f"})
        [failed] = [result for result in results if result.status == "fail"]
        for name in TEXT:
            setattr(failed, name, getattr(flake, name))
        story.backtest.learn(*story.sequence.events(results))
    return story.backtest.listing("shop", [flake.test_id for flake in flakes])


def rules(gateway, project, listing):
    gateway.listing = listing
    gated = answer("gate", project.report, "--assume-complete")["decisions"]
    return [decision["rule"] for decision in gated["blocking"] + gated["excused"]]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "pytest" else pytest.mark.tools) for name in PROJECTS],
)
def test_the_bug_blocks_and_the_flake_is_excused_also_once_its_lines_move(
    name, repository, gateway
):
    project = PROJECTS[name]
    repository.commit(project.files)
    if project.prepare:
        subprocess.run(project.prepare, check=True, capture_output=True)
    listing = quarantine(run(project, "flake"))

    run(project, "bug")
    assert rules(gateway, project, listing) == ["new_signature"] * project.tests

    if project.moved:
        file, comment = project.moved
        repository.commit({file: f"{comment}\n{project.files[file]}"})
        repository.commit({"README": "The next change leaves the test's file alone."})
    run(project, "flake")
    assert rules(gateway, project, listing) == ["known_flake"] * project.tests


@pytest.mark.parametrize(
    ("body", "options", "wide"),
    [
        pytest.param(
            "os.kill(os.getpid(), 9)", "-n 1", "why a worker died", marks=pytest.mark.tools
        ),
        ("with self.subTest(region='eu'):\n            self.fail()", "", "which subtest failed"),
    ],
)
def test_an_excuse_says_so_where_the_report_cannot_tell(here, body, options, wide):
    source = (
        f"import os, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        {body}"
    )
    (here / "test_it.py").write_text(source)
    project = Project({}, "junit.xml", f"pytest -q --junitxml=junit.xml {options}")
    [entry] = quarantine(run(project, "")).entries
    assert wide in entry.excuses[0].why


CTEST = """<testsuite><testcase name="upload" classname="upload" status="fail">
<failure message=""/><system-out>password=hunter2hunter2\nport in use</system-out></testcase>
<testcase name="sound" status="run"><system-out>all is well</system-out></testcase></testsuite>"""


@pytest.mark.parametrize("allowed", [True, False])
def test_ctests_output_is_sent_redacted_unless_the_policy_says_no(here, gateway, allowed):
    (here / "junit.xml").write_text(CTEST)
    gateway.rules(f"ctest_output = {str(allowed).lower()}")
    flakeband("publish", "junit.xml")
    sent = msgspec.json.encode(gateway.batches).decode()
    assert ("port in use" in sent, "hunter2" in sent, "all is well" in sent) == (
        allowed,
        False,
        False,
    )


@pytest.mark.tools
def test_under_run_one_subtests_flake_does_not_excuse_another(here, gateway, monkeypatch):
    (here / "test_it.py").write_text(
        "import os, unittest\nclass T(unittest.TestCase):\n    def test(self):\n"
        "        for region in 'eu', 'ap':\n            with self.subTest(region=region):\n"
        "                self.assertTrue(region != os.environ['MOOD'])\n"
    )

    def exit_code(mood):
        monkeypatch.setenv("MOOD", mood)
        return flakeband("run", "--", sys.executable, "-m", "pytest").exit_code

    assert exit_code("eu") == 1
    gateway.listing = quarantine(gateway.attempts)
    assert "wide" not in gateway.listing.entries[0].excuses[0].why
    assert (exit_code("eu"), exit_code("ap")) == (0, 1)
