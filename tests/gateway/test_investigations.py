"""From a failure in CI to its diagnosis and the proof of its fix, with real pytest."""

import json
import subprocess
import sys

import pytest

from tests.builders import TEST, quarantined
from tests.sidecar.stage import flakeband

pytestmark = pytest.mark.slow

PYTEST = ["--", sys.executable, "-m", "pytest"]
SUITE = """
state = []
def test_motor(): open("moves", "a").write("x")
def test_login(): state.append(1)
def test_total():
    print("password=hunter2hunter2 was tried")
    assert not state
"""


def test_a_failure_is_recorded_diagnosed_and_shown(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shop, test = stack.project(quarantined(), "diagnosed"), "test_a::test_total"
    monkeypatch.setenv("FLAKEBAND_PROJECT", "diagnosed")
    (tmp_path / "test_a.py").write_text(SUITE)
    rules = 'send_output = true\n[[tests]]\nmatch = "*motor"\nretryable = false\n'
    (tmp_path / "p.toml").write_text(rules)
    assert shop.cli("policy", "push", "p.toml").exit_code == 0

    def command(*words):
        words = [sys.executable, "-m", "flakeband", words[0], "--url", stack.url, *words[1:]]
        return subprocess.run(words, capture_output=True, text=True)

    assert command("run", *PYTEST).returncode == 1
    found = json.loads(command("diagnose", "test_a.py::test_total", "--json", *PYTEST).stdout)

    assert (found["kind"], found["tests"]) == ("polluted", ["test_a::test_login"])
    assert subprocess.run(found["reproduce"], shell=True, capture_output=True).returncode == 1
    assert "retryable = false" in command("stress", "test_motor", *PYTEST).stderr
    assert (tmp_path / "moves").read_text() == "x"
    shown = json.loads(shop.cli("show", test, "--json").stdout)
    assert (shown["diagnosis"]["sentence"], shown["attempts"]) == (found["sentence"], 1)
    assert shown["reproduction"]["ran_before"] == ["test_a::test_motor", "test_a::test_login"]
    assert shown["reproduction"]["output"] == "password=[redacted] was tried\n"
    assert "that test breaks it" in " ".join(shop.cli("show", test).stdout.split())


@pytest.mark.parametrize(("body", "word"), [("", "Not proven"), ("<failure/>", "Not fixed")])
def test_a_fixed_verdict_shows_its_proof_or_that_there_is_none(
    stack, tmp_path, monkeypatch, body, word
):
    monkeypatch.chdir(tmp_path)
    project = word.replace(" ", "-").lower()
    shop = stack.project(quarantined(), project)
    verdict = ["verdict", TEST, "fixed", "--root-cause", "defect"]
    assert "No proof of the fix" in shop.cli(*verdict).stdout
    (tmp_path / "t.sh").write_text(
        f"echo '<testsuite><testcase name=\"{TEST}\">{body}</testcase></testsuite>' > r.xml"
    )

    words = ["stress", TEST, "--prove-fix", "--times=3", "--url", stack.url, "--project", project]
    result = flakeband(
        *words, "--report=r.xml", "--rerun-command=sh t.sh {tests}", "--", "sh", "t.sh"
    )

    assert (result.exit_code, word in result.stdout) == (1, True)
    assert word in shop.cli(*verdict).stdout
