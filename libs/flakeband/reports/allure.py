"""Allure results: a folder with one file for each attempt."""

import re
from pathlib import Path

from msgspec import Struct

from flakeband.reports.model import Case, MalformedError, Report, numbered
from flakeband.reports.text import load_json
from flakeband.reports.values import from_epoch_ms, milliseconds, status_of

_MARK = re.compile(r'"(?:historyId|testCaseId|fullName|statusDetails)"\s*:')
_UUID = re.compile(r'"uuid"\s*:')


class _Pair(Struct):
    name: str = ""
    value: str | float | bool | None = None
    excluded: bool | None = None
    mode: str | None = None


class _Details(Struct):
    message: str | None = None
    trace: str | None = None


class _Result(Struct, rename="camel"):
    name: str = ""
    full_name: str | None = None
    history_id: str | None = None
    status: str | None = None
    status_details: _Details | None = None
    start: float | None = None
    stop: float | None = None
    labels: list[_Pair] | None = None
    parameters: list[_Pair] | None = None


def recognises(head: str) -> bool:
    return _MARK.search(head) is not None and _UUID.search(head) is not None


def read(paths: list[Path]) -> Report:
    report = Report(format="allure")
    runs: dict[str, list[_Result]] = {}
    for path in paths:
        try:
            result = load_json(path, _Result)
            if not (result.name or result.full_name):
                raise MalformedError("the result names no test")
        except MalformedError as error:
            raise MalformedError(f"{path.name}: {error}") from error
        runs.setdefault(result.history_id or path.name, []).append(result)
    for history_id in sorted(runs):
        run = sorted(runs[history_id], key=lambda result: (result.start or 0, result.stop or 0))
        report.cases += numbered([_case(result, _test_id(run[0]), report) for result in run])
    report.started_at = min((c.started_at for c in report.cases if c.started_at), default=None)
    return report


def _test_id(result: _Result) -> str:
    shown = [
        f"{pair.name}={pair.value}"
        for pair in result.parameters or []
        if not pair.excluded and pair.mode not in ("masked", "hidden")
    ]
    return (result.full_name or result.name) + (f"[{', '.join(sorted(shown))}]" if shown else "")


def _case(result: _Result, test_id: str, report: Report) -> Case:
    labels = {pair.name: str(pair.value) for pair in result.labels or []}
    details = result.status_details or _Details()
    if labels.get("framework") == "pytest":
        report.runner = "pytest"
    if (status := (result.status or "unknown").lower()) == "unknown":
        report.faults.append(f"{test_id} has no result: the run was interrupted")
        status = "skipped"
    return Case(
        test_id,
        status_of(status, test_id),
        milliseconds(result.stop - result.start) if result.start and result.stop else None,
        from_epoch_ms(result.start),
        details.message,
        details.trace,
        group=labels.get("testClass") or labels.get("package"),
        scope=(result.history_id or "")[:8],
        properties=labels,
    )
