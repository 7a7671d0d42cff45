"""Whether a runner ran to the end, and whether its exit code means only that tests failed.

Each doubt names what would settle it.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from flakeband.reports.model import Report
from flakeband.runners.command_text import arguments_of, file_text, is_followed, script_of

JEST_SUITE_ERRORS = "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS"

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
# These run several steps, and give one code for whichever failed.
_WRAPPERS = ("tox", "nox", "make", "just", "turbo", "nx", "lerna", "--workspaces")
# Failures that a runner leaves out of its reports, and tells only in its output.
_UNREPORTED = {
    "maven": (
        r"forked VM terminated|(?:error|timeout) in the fork|SurefireBooterForkException",
        "a forked JVM died, so its tests are missing from the reports",
    ),
    "gradle": (
        r"Test Executor \d+' finished with non-zero|Could not complete execution for Gradle Test",
        "a test JVM died, so its tests are missing from the reports",
    ),
    "vitest": (r"Vitest caught \d+ unhandled error", "Vitest caught errors outside its tests"),
}
_TESTS_FAILED = (
    r"for the individual test results|There (?:are|were) (?:test failures|failing tests)"
)
_MAVEN_FLAG = "run it with -Dmaven.test.failure.ignore=true, and the reports decide"
_GRADLE_FLAG = "set ignoreFailures = true on its test tasks, and the reports decide"


class Runner(Struct, kw_only=True):
    """What is known of the process that wrote the reports."""

    exit_code: int | None = None
    command: Sequence[str] = ()
    # What pytest said of its own session, where our plugin was there to ask it.
    session_doubts: list[str] | None = None
    # The parts of its output that fit `worth_hearing`.
    heard: list[str] = []
    # The user's word that it ran to the end, and its code for failed tests.
    assume_complete: bool = False
    failure_code: int | None = None


def worth_hearing(command: Sequence[str], folder: Path) -> re.Pattern[bytes] | None:
    """What to listen for in the output of a runner whose reports cannot show a crash."""
    script = script_of(command, folder)
    patterns = [
        pattern
        for name, (pattern, _) in _UNREPORTED.items()
        if arguments_of(_RUNNERS[name][0], script) is not None
    ]
    return re.compile("|".join([*patterns, _TESTS_FAILED]).encode()) if patterns else None


def doubts_about(runner: Runner, reports: Sequence[Report], folder: Path) -> list[str]:
    """Why this run may hide a failure that its reports do not show."""
    script = script_of(runner.command, folder)
    names = {report.runner for report in reports if report.runner in _RUNNERS}
    arguments = {name: arguments_of(program, script) for name, (program, _) in _RUNNERS.items()}
    names |= {name for name in _RUNNERS if arguments[name] is not None}
    doubts = []
    if runner.exit_code and runner.exit_code not in _failure_codes(runner, names, reports):
        doubts.append(
            f"exit code {runner.exit_code} is not the runner's code for failed tests; "
            "if it is, say so with --failure-code"
        )
    doubts += runner.session_doubts or []
    heard = "\n".join(runner.heard)
    doubts += [doubt for pattern, doubt in _UNREPORTED.values() if re.search(pattern, heard)]
    if runner.assume_complete:
        return doubts
    doubts += [doubt for report in reports for doubt in report.doubts]
    for name in sorted(names):
        if runner.exit_code and is_followed(_RUNNERS[name][0], script):
            doubts.append(f"what follows {name} never ran, or failed; give it a step of its own")
        if name != "pytest" or runner.session_doubts is None:
            doubts += _runner_doubts(name, runner, arguments[name], folder)
    wrapper = next((name for name in _WRAPPERS if arguments_of(name, script) is not None), None)
    if runner.exit_code and wrapper and set(arguments.values()) == {None}:
        doubts.append(
            f"with {wrapper}, another step may have failed or never run; "
            "run the tests directly, or add --assume-complete"
        )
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
        file_text(file)
        for files in _CONFIG_FILES.get(name, "").split()
        for file in folder.glob(files)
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
    only_tests = _goals(arguments) == {"test"} and runner.heard
    if name == "pytest" and "--cov" in options and "--no-cov " not in options:
        if re.search(r"fail[-_]under\s*=?\s*[1-9]", options) and "fail-under=0" not in options:
            yield "pytest exits 1 for missed coverage too; add --cov-fail-under=0, check it apart"
    elif name in ("jest", "vitest") and re.search(r"coverageThreshold|\bthresholds\b", options):
        if re.search(r"--coverage(?!=false)|(?:collectCoverage|enabled)\W+true", options):
            yield f"{name} exits 1 for missed coverage too; check coverage in a step of its own"
    elif name == "maven" and (not only_tests or "<module>" in options):
        yield f"Maven stops at the first module or phase that fails; {_MAVEN_FLAG}"
    elif name == "gradle" and (not only_tests or re.search(r"(?m)^\s*include\b", options)):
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
