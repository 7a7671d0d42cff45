"""What each runner means by its JUnit XML: above all, whether a repeated name is a retry.

Reading two tests as one test's retry would hide a failure behind a pass. So a repeat is a retry
only where the runner is known to write retries that way.
"""

import re
from collections import Counter
from datetime import datetime

from msgspec import Struct

from flakeband.reports import gotext
from flakeband.reports.model import Case, Report, joined, numbered

# These runners sign nothing, but each writes a suite's attributes in an order of its own.
_ATTRIBUTE_ORDERS = {
    "name errors failures skipped tests time timestamp hostname": "pytest",
    "name errors failures skipped timestamp time tests": "jest",
    "name tests skipped failures errors timestamp hostname time": "gradle",
    "name timestamp hostname tests failures skipped time errors": "playwright",
}
_ROOT_NAMES = {
    "pytest tests": "pytest",
    "jest tests": "jest",
    "vitest tests": "vitest",
    "nextest-run": "nextest",
    "Mocha Tests": "mocha",
}
_SOURCE_FILE = re.compile(r"[^\s]+\.(?:[cm]?[jt]sx?|py|rb|php|feature)")
_RUN_STAMP = re.compile(r"-\d{14}$")
_JEST_SUITE_ERROR = re.compile("Test suite failed to run|Test execution failure")


class Entry(Struct, gc=False):
    """One `testcase` element."""

    case: Case
    # All its attempts, if the element itself records retries.
    run: list[Case] | None
    line: str | None


class Suite(Struct, kw_only=True):
    attributes: dict[str, str]
    root: dict[str, str]
    # From the outermost suite inwards.
    names: list[str] = []
    properties: dict[str, str] = {}
    started_at: datetime | None = None
    file: str | None = None
    runner: str | None = None


def runner_of(suite: Suite) -> str | None:
    if "go.version" in suite.properties:
        return "go"
    if suite.attributes.get("name") == "pytest":
        return "pytest"
    schema = suite.attributes.get("xsi:noNamespaceSchemaLocation", "")
    if "surefire" in schema or "surefire.test.class.path" in suite.properties:
        return "maven"
    by_name = _ROOT_NAMES.get(suite.root.get("name", ""))
    return by_name or _ATTRIBUTE_ORDERS.get(" ".join(suite.attributes))


def interpret(suite: Suite, entries: list[Entry], report: Report) -> list[Case]:
    """The suite's attempts, with their ids, and with repeats joined into runs."""
    runner, scope = suite.runner, " › ".join(_RUN_STAMP.sub("", name) for name in suite.names)
    file = suite.file or (scope if _SOURCE_FILE.fullmatch(scope) else None)
    # A suite that is named for its file adds nothing to the file, which joins the id later.
    unclassed = "" if file == scope else scope
    browser = suite.attributes.get("hostname") if runner == "playwright" else None
    properties = suite.properties or None
    absorbed: set[int] = set()
    for same in _repeats(entries):
        if run := _as_retries(runner, same):
            same[0].run = numbered(run)
            absorbed.update(id(entry) for entry in same[1:])

    cases = []
    for entry in entries:
        if absorbed and id(entry) in absorbed:
            continue
        name, group = entry.case.test_id, entry.case.group or unclassed
        test_id = f"{group}::{name}" if group and name and group != name else name or group
        for case in entry.run or (entry.case,):
            case.test_id = f"{test_id} [{browser}]" if browser else test_id
            case.scope = scope
            case.file = case.file or file
            case.started_at = case.started_at or suite.started_at
            if properties:
                case.properties = properties | case.properties if case.properties else properties
            if case.status == "fail":
                _inspect_failure(runner, name, case, report)
            cases.append(case)
    return cases


def join_attempts(files: list[list[Case]]) -> list[Case]:
    runs: dict[tuple[str, str | None, int], list[Case]] = {}
    for cases in files:
        seen: dict[tuple[str, str | None], int] = {}
        for case in cases:
            key = case.test_id, case.file
            seen[key] = seen.get(key, 0) + (case.attempt == 1)
            runs.setdefault((*key, seen[key]), []).append(case)
    return [case for run in runs.values() for case in numbered(run)]


def _repeats(entries: list[Entry]) -> list[list[Entry]]:
    """Each set of entries that share a name, class and file."""
    names = Counter(entry.case.test_id for entry in entries)
    again = {name for name, count in names.items() if count > 1}
    sets: dict[tuple[str | None, ...], list[Entry]] = {}
    for entry in entries if again else ():
        case = entry.case
        if case.test_id in again and not entry.run:
            sets.setdefault((case.test_id, case.group, case.file), []).append(entry)
    return [same for same in sets.values() if len(same) > 1]


def _as_retries(runner: str | None, same: list[Entry]) -> list[Case] | None:
    run = [entry.case for entry in same]
    if runner == "pytest":
        return _pytest_run(run)
    if runner == "go":
        # gotestsum does not keep time's order, but it reruns only until a pass.
        return sorted(run, key=lambda case: case.status == "pass")
    one_place = run[0].file and same[0].line and len({entry.line for entry in same}) == 1
    # Gradle names a parameterised test "[1] value", whichever method it belongs to.
    by_gradle = runner == "gradle" and not run[0].test_id.startswith("[")
    # Xcode's results, once converted, label each attempt differently.
    labels = {(case.properties or {}).get("repetition") for case in run} - {None}
    if by_gradle or len(labels) == len(run) or (runner is None and one_place):
        return run if all(case.status == "fail" for case in run[:-1]) else None
    return None


def _pytest_run(listed: list[Case]) -> list[Case]:
    run = [listed[0]]
    for case in listed[1:]:
        earlier = run[-1]
        if earlier.status == "fail" and (case.message or "").startswith("failed on teardown"):
            # One attempt that failed twice, in its body and in its teardown.
            earlier.message = joined([earlier.message, case.message])
            earlier.stack = f"{earlier.stack or ''}\n{case.stack or ''}"
            continue
        if earlier.status == "pass":
            # pytest-rerunfailures leaves an empty element for each attempt that it retried.
            earlier.status = "fail"
        run.append(case)
    return run


def _inspect_failure(runner: str | None, name: str, case: Case, report: Report) -> None:
    if case.message == "collection failure":
        report.faults.append(f"{name} could not be collected")
    elif case.test_id == "pytest::internal":
        report.faults.append("pytest had an internal error")
    elif runner == "jest" and _JEST_SUITE_ERROR.search(case.test_id):
        report.faults.append(f"a test file failed to run: {case.test_id}")
    elif runner == "go" or (case.message == "Failed" and "--- FAIL" in (case.stack or "")):
        output = case.stack or ""
        if name == "TestMain" or gotext.BUILD_FAILED.search(f"{name} {output}"):
            report.faults.append(f"a Go package failed outside its tests: {output[-200:]}")
        if gotext.panicked(output):
            report.doubts.append(gotext.panic_doubt(name))
        case.message, case.stack = gotext.failure_text(output)
