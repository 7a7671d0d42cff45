"""The events of `runners.pytest_probe`, as a report with the ids and texts of pytest's JUnit."""

from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from flakeband.failures.detail import SUBTEST_MARK
from flakeband.reports.ids import pytest_id
from flakeband.reports.limits import MAX_OUTPUT, check_count
from flakeband.reports.model import Case, Report, joined, numbered
from flakeband.reports.values import milliseconds


class _Event(msgspec.Struct, gc=False):
    event: str
    nodeid: str = ""
    worker: str | None = None
    when: str = ""
    outcome: str = ""
    start: float = 0
    seconds: float = 0
    subtest: str | None = None
    message: str = ""
    stack: str = ""
    output: str = ""
    properties: dict[str, str] | None = None
    prefix: str = ""
    seeds: dict[str, str] = {}
    collected: int = 0
    failed: int = 0


def read(path: Path, *, repeats: bool = False) -> Report:
    log, decoder = EventLog(repeats=repeats), msgspec.json.Decoder(_Event)
    with path.open("rb") as file:
        for line in file:
            try:
                log.add(decoder.decode(line))
            except msgspec.DecodeError:  # killed in the middle of a line
                break
    return log.report()


class EventLog:
    """With `repeats`, a test that comes again is the same test, and not another of that name."""

    def __init__(self, *, repeats: bool = False) -> None:
        self._repeats = repeats
        self._report = Report(format="pytest", runner="pytest", started_at=datetime.now(UTC))
        self._prefix = ""
        self._runs: list[list[Case]] = []
        self._latest: dict[tuple[str, str | None], list[Case]] = {}
        self._to_be_retried: set[tuple[str, str | None]] = set()
        self._unfinished: dict[str | None, Case] = {}
        self._failed_reports = 0
        self._finish: _Event | None = None

    def take(self, event: dict[str, Any]) -> None:
        self.add(_Event(**event))

    def add(self, event: _Event) -> None:
        if event.event == "phase":
            self._phase(event)
        elif event.event == "listed":
            self._begin(event)
        elif event.event == "start":
            self._report.started_at = datetime.fromtimestamp(event.start, UTC)
            self._report.seeds, self._prefix = event.seeds, event.prefix
        elif event.event == "uncollected":
            self._failed_reports += 1
            self._report.faults.append(f"{event.nodeid} could not be collected")
        elif event.event == "fault":
            self._report.faults.append(event.message)
        elif event.event == "finish":
            self._finish = event

    def report(self) -> Report:
        report, finish = self._report, self._finish
        for case in self._unfinished.values():
            # Its teardown never ended, and could have failed.
            case.status = "skip" if case.status == "pass" else case.status
        report.cases = [case for run in self._runs for case in numbered(run)]
        check_count(len(report.cases))
        for case in report.cases:
            case.duration_ms = milliseconds(case.duration_ms)
        report.digest = sha256(f"{report.started_at} {id(self)}".encode()).hexdigest()[:24]
        if not finish:
            running = "".join(f" while {case.name} ran" for case in self._unfinished.values())
            report.faults.append(f"pytest died{running}")
            return report
        if (missing := finish.collected - len(self._runs)) > 0:
            report.doubts.append(f"{missing} collected tests never ran; leave out -x and --maxfail")
        if finish.failed > self._failed_reports:
            report.doubts.append(
                "a pytest plugin failed the session too, as for missed coverage; "
                "add --cov-fail-under=0 and check coverage in a step of its own"
            )
        return report

    def _phase(self, event: _Event) -> None:
        key = event.nodeid, event.worker
        if (event.when == "setup" and not event.subtest) or key not in self._latest:
            self._unfinished[event.worker] = self._begin(event)
        case = self._latest[key][-1]
        if not event.subtest:  # whose time is in its test's
            case.duration_ms = (case.duration_ms or 0) + event.seconds * 1000
        if event.outcome in ("failed", "rerun"):
            _fail(case, event)
            self._failed_reports += event.outcome == "failed"
            if event.outcome == "rerun":
                self._to_be_retried.add(key)
        elif event.when == "call" and case.status != "fail" and not event.subtest:
            case.status = "pass" if event.outcome == "passed" else "skip"
        if event.when == "teardown":
            self._unfinished.pop(event.worker, None)
        case.properties = event.properties or case.properties

    def _begin(self, event: _Event) -> Case:
        key = event.nodeid, event.worker
        if key in self._to_be_retried:
            self._to_be_retried.remove(key)
        elif not (self._repeats and key in self._latest):
            self._latest[key] = []
            self._runs.append(self._latest[key])
        case = Case(pytest_id(event.nodeid, self._prefix), "skip")
        case.started_at = datetime.fromtimestamp(event.start, UTC) if event.start else None
        case.file, case.name = event.nodeid.partition("::")[0], event.nodeid
        case.worker = event.worker
        self._latest[key].append(case)
        return case


def _fail(case: Case, event: _Event) -> None:
    message, stack = event.message, event.stack
    if event.subtest:
        # Without its parameters, one subtest's flake would excuse another's failure.
        stack = f"{stack}\n{SUBTEST_MARK}{event.subtest}"
    elif event.when != "call":
        phase = "teardown" if event.when == "teardown" else "setup"
        message = f'failed on {phase} with "{message}"'
    case.status = "fail"
    case.message = joined([case.message, message])
    case.stack = f"{case.stack}\n{stack}" if case.stack else stack
    # Twice what is published: a secret that this cut halves is then cut off after redaction.
    case.output = event.output[-2 * MAX_OUTPUT :] or case.output
