"""Mochawesome's JSON, from Mocha and Cypress."""

import re
from pathlib import Path

from msgspec import Struct, field

from flakeband.events.terms import Status
from flakeband.reports.limits import MAX_DEPTH
from flakeband.reports.model import Case, MalformedError, Report
from flakeband.reports.text import load_json
from flakeband.reports.values import milliseconds, moment

_MARK = re.compile(r'"testsRegistered"\s*:|"beforeHooks"\s*:|"afterHooks"\s*:')


class _Error(Struct):
    message: str | None = None
    estack: str | None = None


class _Test(Struct, rename={"passed": "pass", "full_title": "fullTitle"}):
    title: str = ""
    full_title: str = ""
    state: str | None = None
    passed: bool = False
    fail: bool = False
    duration: float | None = None
    err: _Error | None = None

    @property
    def status(self) -> Status:
        state = (self.state or "").lower()
        if self.fail or state == "failed":
            return "fail"
        return "pass" if self.passed or state == "passed" else "skip"


class _Suite(Struct, rename="camel"):
    file: str | None = None
    tests: list[_Test] = []
    suites: list["_Suite"] = []
    before_hooks: list[_Test] = []
    after_hooks: list[_Test] = []


class _Stats(Struct):
    start: str | None = None
    # Tests that were to run and did not, unlike the pending ones.
    skipped: int = 0


class _File(Struct):
    # A run with no tests has `false` here. Before version 4 there was one root, in `suites`.
    results: list[_Suite | bool | None] = []
    suites: _Suite | None = None
    stats: _Stats = field(default_factory=_Stats)


def recognises(head: str) -> bool:
    return _MARK.search(head) is not None


def read(paths: list[Path]) -> Report:
    file = load_json(paths[0], _File)
    report = Report(format="mochawesome", runner="mocha", started_at=moment(file.stats.start))
    for suite in [*file.results, file.suites]:
        if isinstance(suite, _Suite):
            _collect(suite, None, report, 1)
    if file.stats.skipped > 0:
        report.doubts.append(f"{file.stats.skipped} tests never ran; leave out --bail")
    return report


def _collect(suite: _Suite, file: str | None, report: Report, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise MalformedError(f"suites are nested more than {MAX_DEPTH} deep")
    # Mochawesome cuts the working directory off a path, and leaves the slash.
    file = (suite.file or "").lstrip("/\\") or file
    for hook in suite.before_hooks + suite.after_hooks:
        if hook.status == "fail":
            report.faults.append(f"a hook failed: {hook.full_title or hook.title}")
    for test in suite.tests:
        error = test.err or _Error()
        name, duration = test.full_title or test.title, milliseconds(test.duration)
        report.cases.append(
            Case(name, test.status, duration, None, error.message, error.estack, file=file)
        )
    for inner in suite.suites:
        _collect(inner, file, report, depth + 1)
