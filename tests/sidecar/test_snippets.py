"""The CI snippets. No CI system runs here, so their commands are run by themselves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.sidecar.stage import FLAKE, junit

CI = Path(__file__).resolve().parents[2] / "deploy/ci"
ACTION = yaml.safe_load((CI / "github/action.yml").read_text())
BIN = Path(sys.executable).parent


def run_the_actions_step(**inputs):
    [step] = [step for step in ACTION["runs"]["steps"] if step["name"] == "Run the tests"]
    variables = {"FLAKEBAND_PROGRAM": str(BIN / "flakeband")} | {
        name: inputs.get(given[1], "")
        for name, value in step["env"].items()
        if (given := re.fullmatch(r"\$\{\{ inputs\.([\w-]+) }}", value))
    }
    subprocess.run(["bash", "-ec", step["run"]], env=os.environ | variables, check=True)


def test_the_actions_step_gates_a_command(gateway, here):
    gateway.excuses()
    (here / "report").write_text(junit(flaky=FLAKE))
    command = "cp report 'a b.xml'\nfalse"
    run_the_actions_step(run=command, report="x/*.xml\na b.xml\n", url=gateway.url)
    assert gateway.jobs[0].failures[0].excused


@pytest.mark.tools
def test_the_actions_step_reruns_a_plain_command(gateway, here, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    gateway.rules("[reruns]\nrepeats = 1")
    (here / "test_a.py").write_text("import os\ndef test(): os.path.exists('x') or os.mkdir('x').y")
    command = f"{BIN}/pytest --junitxml=junit.xml\n"
    run_the_actions_step(run=command, report="junit.xml", rerun="true", url=gateway.url)
    assert gateway.jobs[0].flaky == 1


@pytest.mark.parametrize("name", ["gitlab-ci.yml", "Jenkinsfile"])
def test_a_snippets_command_publishes(gateway, here, name):
    (here / "test_a.py").write_text("def test(): pass")
    [command] = re.findall(r"flakeband run .*", (CI / name).read_text().replace(".venv/bin/", ""))
    variables = {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(["sh", "-c", command], env=os.environ | variables, check=True)
    assert gateway.jobs[0].passed == 1


@pytest.mark.tools
def test_actionlint_accepts_the_action_and_the_workflow(repository, here):
    """It reads an action only through a workflow, and checks only a workflow's steps."""
    shutil.copytree(CI / "github", here / "action")
    example = re.sub(r"YOUR-ORG/\S+", "./action", (CI / "github/workflow.yml").read_text())
    steps = {
        "on": {
            "workflow_dispatch": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}
        },
        "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    repository.commit(
        {".github/workflows/example.yml": example, ".github/workflows/steps.yml": yaml.dump(steps)}
    )
    subprocess.run(["actionlint"], check=True)
    repository.commit({".github/workflows/example.yml": example.replace("report:", "reprot:")})
    assert b"reprot" in subprocess.run(["actionlint"], capture_output=True).stdout
