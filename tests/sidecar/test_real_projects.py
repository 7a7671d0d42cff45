"""The base install, from a wheel and from git, gating real projects outside the checkout."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from tests.sidecar.projects import PROJECTS
from tests.sidecar.stage import Repository
from tools.servers import Server

pytestmark = pytest.mark.tools
ROOT = Path(__file__).resolve().parents[2]


def install(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", *requirements], check=True)
    listed = json.loads(subprocess.check_output([*pip, "list", "--format=json"]))
    names = {package["name"].lower() for package in listed}
    assert "flakeband" in names
    assert not names & {"faust-streaming", "chdb", "fastapi", "numpy", "scikit-learn", "torch"}
    return folder / "bin"


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installs")
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    return {
        "wheel": install(folder / "wheel", *folder.glob("*.whl"), "pytest"),
        "git": install(folder / "git", f"git+{ROOT.as_uri()}", "pytest"),
    }


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as started:
        yield started.ready()


# One test, so that workers of xdist do not each install.
def test_real_runners_are_gated(installs, server, tmp_path):
    for name, project in PROJECTS.items():
        Trial(name, project, tmp_path / name, installs, server).carry_out()


class Trial:
    def __init__(self, name, project, folder, installs, server):
        self.name, self.project, self.installs, self.server = name, project, installs, server
        self.repository = Repository(folder)
        self.repository.commit(project.files)
        if project.prepare:
            subprocess.run(project.prepare, cwd=folder, check=True)

    def carry_out(self):
        project = self.project
        assert self.run("flake") == (1, [project.flaky], [])
        failed = self.results()
        assert self.run("") == (0, [], [])
        self.publish_as_history(failed, self.results())
        self.server.settle(self.name)

        assert self.run("flake", install="git") == (0, [], [project.flaky])
        assert self.run("flake break") == (1, [project.broken], [project.flaky])
        assert self.run("flake crash")[0] != 0, f"{self.name}: green after a crash"
        assert self.run("flake", project.fail_fast)[0] != 0, f"{self.name}: green when cut short"

        file = self.repository.folder / project.flaky_file
        file.write_text(file.read_text() + "\n")
        edited = self.flakeband("gate", "--json", project.report)
        assert json.loads(edited.stdout)["decisions"]["blocking"][0]["rule"] == "own_file"

    def run(self, mood, *arguments, install="wheel"):
        self.repository.git("checkout", "-qB", f"try-{len(mood)}-{len(arguments)}-{install}")
        options = "--json", "--report", self.project.report, "--", *self.project.command
        done = self.flakeband("run", *options, *arguments, mood=mood, install=install)
        summary = json.loads(done.stdout or "{}")
        assert "blocking" in summary, done.stderr
        print(self.name, mood, arguments, summary["obstacles"], summary["decisions"])
        return done.returncode, summary["blocking"], summary["excused"]

    def results(self):
        lines = self.flakeband("parse", "--json", self.project.report).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def publish_as_history(self, *runs):
        """These runs, as if each had been made on three past commits of the default branch."""
        with (self.repository.folder / "history.jsonl").open("w") as file:
            for day, (hour, results) in product((3, 2, 1), enumerate(runs)):
                at = datetime.now(UTC) - timedelta(days=day, hours=-hour)
                job = {"job_id": f"{day}-{hour}", "branch": "main", "commit_sha": str(day) * 40}
                for result in results:
                    print(json.dumps(result | job | {"started_at": at.isoformat()}), file=file)
        assert self.flakeband("publish", "history.jsonl").returncode == 0

    def flakeband(self, *arguments, mood="", install="wheel"):
        variables = {
            "PATH": f"{self.installs[install]}{os.pathsep}{os.environ['PATH']}",
            "FLAKEBAND_URL": self.server.url,
            "FLAKEBAND_PROJECT": self.name,
            "MOOD": mood,
        }
        return subprocess.run(
            [self.installs[install] / "flakeband", *arguments],
            cwd=self.repository.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
