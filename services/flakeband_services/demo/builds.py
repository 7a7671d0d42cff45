"""The demo's real half: a small pytest suite, built again and again through `flakeband run`."""

import subprocess
import sys
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

PROJECT = "example-shop"
FLAKY_TEST = "test_shop::test_checkout"
FLAKEBAND = (sys.executable, "-m", "flakeband")
PYTEST = (sys.executable, "-m", "pytest", "--reruns", "1", "--junitxml", "junit.xml", "--tb=short")


@dataclass(frozen=True)
class Build:
    # Calls to the payment provider that time out: with 1 the retry passes, with 2 it fails too.
    timeouts: int = 0
    # A mistake in the shop's code: this text becomes that.
    edit: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Scene:
    title: str
    build: Build
    merges: bool


LESSONS = [Build(int(timeouts)) for timeouts in "0100100110"]
SCENES = [
    Scene("The flaky test times out, and its retry too. That is its known way.", Build(2), True),
    Scene(
        "A commit breaks the discount. That test was sound until now.",
        Build(edit=("// 100", "// 10")),
        False,
    ),
    Scene(
        "A commit breaks the checkout. Its test is quarantined, but never failed like this.",
        Build(edit=('receipt["paid"]', 'receipt["payed"]')),
        False,
    ),
]


class Workshop:
    """A folder with the suite in it. Each build stands for a new commit on the default branch."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._folder, self._builds = folder, 0
        # While this file exists, the next call to the payment provider times out.
        self._outage = folder.with_name("outage")
        self._environment = environment | {
            "SHOP_OUTAGE": str(self._outage),
            "FLAKEBAND_PROJECT": PROJECT,
            # An edit within the same second would otherwise run the old bytecode.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        (folder / "pytest.ini").write_text("[pytest]\n")
        (folder / "test_shop.py").write_text(_source("test_shop.py"))

    def first_build(self) -> tuple[int, str]:
        """A newcomer's first command, in which one call times out."""
        (self._folder / "shop.py").write_text(_source("shop.py"))
        self._outage.touch()
        command = "run", "--rerun", "--no-server", "--", sys.executable, "-m", "pytest"
        code, said = self.flakeband(*command, SHOP_TIMEOUTS=0, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
        return code, said[max(said.rfind("\nflakeband: "), 0) :].strip()

    def build(self, build: Build) -> tuple[int, str]:
        """The gate's exit code and its summary."""
        self._builds += 1
        (self._folder / "shop.py").write_text(_source("shop.py").replace(*build.edit))
        job = f"build-{self._builds}"
        context = ["--job-id", job, "--branch", "main", "--commit", commit_of(job)]
        code, said = self.flakeband(
            "run", *context, "--report", "junit.xml", "--", *PYTEST, SHOP_TIMEOUTS=build.timeouts
        )
        return code, said[max(said.find("\nflakeband: "), 0) :].strip()

    def flakeband(self, *arguments: str, **variables: object) -> tuple[int, str]:
        done = subprocess.run(
            [*FLAKEBAND, *arguments],
            cwd=self._folder,
            env=self._environment | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        return done.returncode, done.stdout


def commit_of(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:40]


def _source(name: str) -> str:
    return (files(__package__) / "suite" / f"{name}.txt").read_text("utf-8")
