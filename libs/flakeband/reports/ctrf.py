"""The Common Test Report Format."""

import re
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from flakeband.reports.limits import MAX_RETRIES, check_count
from flakeband.reports.model import Case, Report, numbered
from flakeband.reports.text import load_json
from flakeband.reports.values import from_epoch_ms, milliseconds, status_of

_MARK = re.compile(r'"reportFormat"\s*:\s*"CTRF"|"results"\s*:\s*\{', re.IGNORECASE)


class _Attempt(Struct, kw_only=True, rename="camel"):
    status: str
    attempt: int | None = None
    duration: float | None = None
    start: float | None = None
    message: str | None = None
    trace: str | None = None


class _Test(_Attempt, kw_only=True):
    name: str
    suite: str | list[str] | None = None
    file_path: str | None = None
    browser: str | None = None
    device: str | None = None
    retries: Annotated[int, Meta(le=MAX_RETRIES)] | None = None
    retry_attempts: list[_Attempt] | None = None
    labels: dict[str, Any] | None = None
    extra: dict[str, Any] | None = None


class _Tool(Struct):
    name: str = ""


class _Summary(Struct):
    start: float | None = None
    failed: int = 0


class _Results(Struct):
    tests: list[_Test]
    tool: _Tool = field(default_factory=_Tool)
    summary: _Summary = field(default_factory=_Summary)


class _File(Struct):
    results: _Results


def recognises(head: str) -> bool:
    return _MARK.search(head) is not None


def read(paths: list[Path]) -> Report:
    results = load_json(paths[0], _File).results
    report = Report(format="ctrf", runner=results.tool.name.lower() or None)
    report.started_at = from_epoch_ms(results.summary.start)
    for test in results.tests:
        report.cases += _attempts(test)
        check_count(len(report.cases))
    if results.summary.failed > 0 and all(case.status != "fail" for case in report.cases):
        report.faults.append("its summary counts failures that it does not list")
    return report


def _attempts(test: _Test) -> list[Case]:
    listed, retries = test.retry_attempts or [], test.retries or 0
    if not listed:
        earlier = [_Attempt(status="failed")] * retries
    elif listed[-1].status.lower() == test.status.lower() and (
        len(listed) > retries > 0 or status_of(test.status, test.name) == "pass" or not retries
    ):
        # Some producers list the final attempt as well.
        earlier = listed[:-1]
        test.message, test.trace = (
            test.message or listed[-1].message,
            test.trace or listed[-1].trace,
        )
    else:
        earlier = listed
    suite = " > ".join(test.suite) if isinstance(test.suite, list) else test.suite
    target = "".join(f" [{name}]" for name in (test.browser, test.device) if name)
    given = (test.extra or {}) | (test.labels or {})
    run = [
        Case(
            f"{suite}::{test.name}{target}" if suite else test.name + target,
            status_of(attempt.status, test.name),
            milliseconds(attempt.duration),
            from_epoch_ms(attempt.start),
            attempt.message,
            attempt.trace,
            file=test.file_path,
            group=suite,
            properties={name: str(value) for name, value in given.items()} or None,
        )
        for attempt in [*earlier, test]
    ]
    return numbered(run)
