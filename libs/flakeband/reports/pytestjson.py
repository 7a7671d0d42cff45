"""The file of the pytest-json-report plugin."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from flakeband.events.terms import Status
from flakeband.reports.ids import pytest_id
from flakeband.reports.model import Case, Report, joined, numbered
from flakeband.reports.text import load_json
from flakeband.reports.values import from_epoch_ms, milliseconds

_MARK = re.compile(r'"exitcode"\s*:|"nodeid"\s*:')


class _Crash(Struct):
    message: str | None = None


class _Stage(Struct):
    outcome: str = "passed"
    duration: float | None = None
    crash: _Crash | None = None
    longrepr: str | None = None


class _Test(Struct):
    nodeid: str
    outcome: str
    setup: _Stage | None = None
    call: _Stage | None = None
    teardown: _Stage | None = None
    user_properties: list[dict[str, Any]] = []
    metadata: dict[str, Any] = {}


class _Collector(Struct):
    nodeid: str = ""
    outcome: str = "passed"


class _Summary(Struct):
    total: int = 0
    collected: int = 0
    deselected: int = 0


class _File(Struct):
    tests: list[_Test] | None = None
    summary: _Summary | None = None
    collectors: list[_Collector] = []
    created: float | None = None
    duration: float = 0
    exitcode: int = 0


def recognises(head: str) -> bool:
    return _MARK.search(head) is not None


def read(paths: list[Path]) -> Report:
    file = load_json(paths[0], _File)
    tests, summary = file.tests or [], file.summary or _Summary()
    report = Report(format="pytest-json", runner="pytest")
    report.started_at = from_epoch_ms(file.created and (file.created - file.duration) * 1000)
    report.cases = [case for test in tests for case in _attempts(test)]
    report.faults = [
        f"{collector.nodeid} could not be collected"
        for collector in file.collectors
        if collector.outcome == "failed"
    ]
    if file.exitcode not in (0, 1, 5):
        report.faults.append(f"pytest exited {file.exitcode}: it did not run to the end")
    if file.tests is None and summary.total:
        report.faults.append("it holds only a summary; leave out --json-report-summary")
    if (missing := summary.collected - summary.deselected - len(tests)) > 0:
        report.doubts.append(f"{missing} collected tests never ran; leave out -x and --maxfail")
    return report


def _attempts(test: _Test) -> list[Case]:
    stages = [stage for stage in (test.setup, test.call, test.teardown) if stage]
    failed = [stage for stage in stages if stage.outcome.lower() in ("failed", "rerun")]
    outcome = test.outcome.lower()
    if outcome == "rerun" and not failed:
        outcome = "passed" if test.call and test.call.outcome == "passed" else "skipped"
    status: Status = "fail"
    if outcome in ("passed", "xpassed") and not failed:
        status = "pass"
    elif outcome in ("skipped", "xfailed") and not failed:
        status = "skip"
    test_id, file = pytest_id(test.nodeid), test.nodeid.partition("::")[0]
    given = [test.metadata, *test.user_properties]
    properties = {name: str(value) for each in given for name, value in each.items()} or None
    last = Case(
        test_id,
        status,
        milliseconds(sum(stage.duration or 0 for stage in stages), 1000),
        message=joined(stage.crash.message for stage in failed if stage.crash),
        stack="\n".join(stage.longrepr or "" for stage in failed),
        file=file,
        properties=properties,
    )
    if test.outcome.lower() != "rerun":
        return [last]
    # The format keeps neither the number of retries nor their text.
    return numbered([Case(test_id, "fail", file=file, properties=properties), last])
