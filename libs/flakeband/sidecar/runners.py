"""Whether a runner ran to the end, and whether its exit code means only that tests failed.

Each doubt names what would settle it.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from flakeband.reports.model import Report

JEST_SUITE_ERRORS = "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS"

_SAME_COMMAND = r"(?:[^\n;&|]|\\\n|[>]&)*"
# A runner's name in a command, and the exit code by which it says that tests failed.
_RUNNERS = {
    "pytest": (r"py\.?test", 1),
    "jest": (r"jest", 1),
    "vitest": (r"vitest", 1),
    "playwright": (r"playwright", 1),
    "mocha": (r"mocha|cypress", 1),
    "go": (r"go test|gotestsum", 1),
    "maven": (r"mvnw?", 1),
    "gradle": (r"gradlew?", 1),
    "nextest": (r"nextest", 100),
    "bazel": (r"bazel(?:isk)?", 3),
    "ctest": (r"ctest", 8),
    "dotnet": (r"dotnet", 1),
}
_CONFIG_FILES = {
    "pytest": "pytest.ini .pytest.ini pytest.toml pyproject.toml tox.ini setup.cfg .coveragerc",
    "jest": "package.json jest.config.*",
    "vitest": "vitest.config.* vite.config.*",
    "playwright": "playwright.config.*",
    "mocha": ".mocharc*",
    "maven": "pom.xml .mvn/maven.config",
    "gradle": "build.gradle* settings.gradle*",
    "nextest": ".config/nextest.toml",
    "bazel": ".bazelrc",
}
_OPTION_VARIABLES = {"pytest": "PYTEST_ADDOPTS", "go": "GOFLAGS", "maven": "MAVEN_ARGS"}
_FAIL_FAST_FLAG = re.compile(
    r"""(?<![^\s"'=\[])(?:--?fail-?fast(?!=false)|--bail(?![= ](?:0|false))|--exitfirst"""
    r"|--max-?fail(?:ures|s)?(?![= ]0)|--stop-on-(?:failure|error|defect)|--notest_keep_going)\b"
)
_FAIL_FAST = {
    "pytest": r"""(?<![^\s"'=])(?:-[qvsl]*x[qvslx]*|--sw|--stepwise)(?![\w-])""",
    "jest": r"""\s-b\b|\bbail["']?\s*:\s*(?:true|[1-9])""",
    "vitest": r"\bbail\s*:\s*[1-9]",
    "mocha": r"""\s-b\b|\bbail["']?\s*:\s*true""",
    "playwright": r"\s-x\b|maxFailures\s*:\s*(?!0|undefined)\S+",
    "maven": r"skipAfterFailureCount[=>]\s*[1-9]",
    "gradle": r"failFast\s*(?:=|\()\s*true",
}
_MAVEN_FLAG = "run it with -Dmaven.test.failure.ignore=true, and the reports decide"
_GRADLE_FLAG = "set ignoreFailures = true on its test tasks, and the reports decide"


class Runner(Struct, kw_only=True):
    """What is known of the process that wrote the reports."""

    exit_code: int | None = None
    command: Sequence[str] = ()
    # What pytest said of its own session, where our plugin was there to ask it.
    witnessed: list[str] | None = None
    # The user's word that it ran to the end, and its code for failed tests.
    assume_complete: bool = False
    failure_code: int | None = None


def doubts_about(runner: Runner, reports: Sequence[Report], folder: Path) -> list[str]:
    """Why this run may hide a failure that its reports do not show."""
    script = _script(runner.command, folder)
    names = {report.runner for report in reports if report.runner in _RUNNERS}
    names |= {name for name in _RUNNERS if _arguments(name, script) is not None}
    doubts = []
    if runner.exit_code and runner.exit_code not in _failure_codes(runner, names, reports):
        doubts.append(
            f"exit code {runner.exit_code} is not the runner's code for failed tests; "
            "if it is, say so with --failure-code"
        )
    doubts += runner.witnessed or []
    if runner.assume_complete:
        return doubts
    doubts += [doubt for report in reports for doubt in report.doubts]
    for name in sorted(names):
        if runner.exit_code and re.search(rf"{_mention(name)}{_SAME_COMMAND}&&", script):
            doubts.append(f"what follows {name} after && never ran; give it a step of its own")
        if name != "pytest" or runner.witnessed is None:
            doubts += _runner_doubts(name, runner, _arguments(name, script), folder)
    if not names and (flag := _FAIL_FAST_FLAG.search(script)):
        doubts.append(f"the run stops at the first failure; leave out {flag[0]}")
    return list(dict.fromkeys(doubts))


def _failure_codes(runner: Runner, names: set[str], reports: Sequence[Report]) -> set[int]:
    if runner.failure_code is not None:
        return {runner.failure_code}
    codes = {_RUNNERS[name][1] for name in names} or {1}
    failures = sum(case.status == "fail" for report in reports for case in report.cases)
    if "mocha" in names and failures < 126:
        return {failures}  # Mocha and Cypress exit with their number of failures
    return codes


def _runner_doubts(name: str, runner: Runner, arguments: str | None, folder: Path) -> Iterator[str]:
    config = "\n".join(
        _text(file) for files in _CONFIG_FILES.get(name, "").split() for file in folder.glob(files)
    )
    if name == "pytest":
        config = "\n".join(
            re.findall(r"^\s*(?:addopts|fail_under)\b.*(?:\n[ \t]+.*)*", config, re.M)
        )
    elif name == "jest":
        config = re.sub(r'"scripts"\s*:\s*\{.*?\}\s*[,}]', "", config, flags=re.DOTALL)
    options = f"{arguments or ''} {os.environ.get(_OPTION_VARIABLES.get(name, ''), '')}\n{config}"
    own_flag = re.search(_FAIL_FAST[name], options) if name in _FAIL_FAST else None
    if flag := _FAIL_FAST_FLAG.search(options) or own_flag:
        yield f"{name} stops early, so later tests never ran; leave out {flag[0].strip()}"
    if name == "nextest" and not re.search(r"no-fail-fast|fail-fast\s*=\s*false", options):
        yield "nextest stops at the first failure; run it with --no-fail-fast"
    if runner.exit_code:
        yield from _other_causes(name, runner, arguments, options)


def _other_causes(name: str, runner: Runner, arguments: str | None, options: str) -> Iterator[str]:
    """What else the code for failed tests could mean, or have cut short."""
    if name == "pytest" and "--cov" in options and "--no-cov " not in options:
        if re.search(r"fail[-_]under\s*=?\s*[1-9]", options) and "fail-under=0" not in options:
            yield "pytest exits 1 for missed coverage too; add --cov-fail-under=0, check it apart"
    elif name in ("jest", "vitest") and re.search(r"coverageThreshold|\bthresholds\b", options):
        if re.search(r"--coverage(?!=false)|(?:collectCoverage|enabled)\W+true", options):
            yield f"{name} exits 1 for missed coverage too; check coverage in a step of its own"
    elif name == "maven" and (_goals(arguments) != {"test"} or "<module>" in options):
        yield f"Maven stops at the first module or phase that fails; {_MAVEN_FLAG}"
    elif name == "gradle" and (
        _goals(arguments) != {"test"} or re.search(r"(?m)^\s*include\b", options)
    ):
        yield f"Gradle stops at the first task that fails; {_GRADLE_FLAG}"
    elif (
        name == "dotnet" and arguments is not None and not re.search(r"--no-build|\.dll", arguments)
    ):
        yield "dotnet exits 1 for a project that did not build too; build first and add --no-build"
    listed = runner.command or os.environ.get(JEST_SUITE_ERRORS) == "true"
    if name == "jest" and not listed and "reportTestSuiteErrors" not in options:
        yield f"jest-junit leaves out test files that fail to load; set {JEST_SUITE_ERRORS}=true"


def _goals(arguments: str | None) -> set[str]:
    words = re.sub(
        r"\s(?:-[sPT]|--settings|--tests)\s+\S+|\d?>+\s*\S+", "", arguments or ""
    ).split()
    goals = {word.strip("'\"") for word in words if not word.lstrip("'\"").startswith("-")}
    return goals - {"clean", "compile", "cleanTest"}


def _mention(name: str) -> str:
    return rf"""(?<![^\s/'";&|(])(?:{_RUNNERS[name][0]})(?:\.(?:exe|cmd|bat|js))?(?![^\s'";&|)])"""


def _arguments(name: str, script: str) -> str | None:
    """What follows each mention of the runner, or None where there is none."""
    found = re.findall(rf"{_mention(name)}({_SAME_COMMAND})", script)
    return " ".join(found) if found else None


def _script(command: Sequence[str], folder: Path) -> str:
    """The command, and the text of the shell script or package script that it starts."""
    script = " ".join(
        word if "\n" in word or " " in word else shlex.quote(word) for word in command
    )
    if called := re.search(
        r"\b(?:npm|yarn|pnpm|bun)\s+(?:-\S+\s+)*(?:run\s+)?([\w:.-]+)(.*)", script
    ):
        try:
            scripts = json.loads(_text(folder / "package.json"))["scripts"]
            name = "test" if called[1] == "t" else called[1]
            after = f" && {scripts[f'post{name}']}" if f"post{name}" in scripts else ""
            script += f"\n{scripts[name]}{called[2]}{after}"
        except (ValueError, KeyError, TypeError):
            pass
    for word in command[:3]:
        if word.endswith((".sh", ".bash")):
            script += "\n" + re.sub(r"(?m)^\s*#.*", "", _text(folder / word))
    return script


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
