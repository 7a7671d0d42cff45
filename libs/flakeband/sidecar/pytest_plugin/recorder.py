"""Turn pytest's own reports into a Report, with the ids and texts of its JUnit file."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import pytest

from flakeband.reports.model import Case, Report, joined, numbered
from flakeband.reports.naming import pytest_id
from flakeband.reports.values import milliseconds


class Recorder:
    """Under xdist it lives in the controller, which hears every worker's reports."""

    def __init__(self) -> None:
        self._started_at = datetime.now(UTC)
        self._runs: list[list[Case]] = []
        self._latest: dict[tuple[str, Any], list[Case]] = {}
        self._to_be_retried: set[tuple[str, Any]] = set()
        self._failed_reports = 0
        self._faults: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)
        if report.when == "setup" or key not in self._latest:
            self._begin(key, report)
        case, outcome = self._latest[key][-1], str(report.outcome)
        case.duration_ms = (case.duration_ms or 0) + report.duration * 1000
        if outcome in ("failed", "rerun"):
            self._fail(case, report)
            self._failed_reports += outcome == "failed"
            if outcome == "rerun":
                self._to_be_retried.add(key)
        elif report.when == "call" and case.status != "fail":
            case.status = "pass" if outcome == "passed" else "skip"
        if report.user_properties:
            case.properties = {str(name): str(value) for name, value in report.user_properties}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed_reports += 1
            self._faults.append(f"{report.nodeid} could not be collected")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._faults.append(f"pytest was interrupted: {excinfo.exconly()}")

    def report(self, session: pytest.Session) -> Report:
        report = Report(format="pytest", runner="pytest", started_at=self._started_at)
        report.cases = [case for run in self._runs for case in numbered(run)]
        for case in report.cases:
            case.duration_ms = milliseconds(case.duration_ms)
        report.digest = sha256(f"{self._started_at} {id(self)}".encode()).hexdigest()[:24]
        report.faults = self._faults
        if (missing := session.testscollected - len(self._runs)) > 0:
            report.doubts.append(f"{missing} collected tests never ran; leave out -x and --maxfail")
        if session.testsfailed > self._failed_reports:
            report.doubts.append(
                "a pytest plugin failed the session too, as for missed coverage; "
                "add --cov-fail-under=0 and check coverage in a step of its own"
            )
        return report

    def _begin(self, key: tuple[str, Any], report: pytest.TestReport) -> None:
        if key in self._to_be_retried:
            self._to_be_retried.remove(key)
        else:
            self._latest[key] = []
            self._runs.append(self._latest[key])
        start = datetime.fromtimestamp(report.start, UTC) if report.start else None
        file = report.nodeid.partition("::")[0]
        self._latest[key].append(Case(pytest_id(report.nodeid), "skip", None, start, file=file))

    @staticmethod
    def _fail(case: Case, report: pytest.TestReport) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        stack = str(report.longrepr)
        message = crash.message if crash else stack
        if report.when != "call":
            phase = "teardown" if report.when == "teardown" else "setup"
            message = f'failed on {phase} with "{message}"'
        case.status = "fail"
        case.message = joined([case.message, message])
        case.stack = f"{case.stack}\n{stack}" if case.stack else stack
