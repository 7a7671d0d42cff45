"""The pytest plugin once it is switched on: fetch the list, record, publish and gate."""

import gc
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from flakeband.errors import FlakebandError
from flakeband.reports.model import MalformedError, Report
from flakeband.reports.pytestevents import EventLog
from flakeband.reports.reading import tidy
from flakeband.runners.invocation import Invocation
from flakeband.runners.pytest_probe.recorder import Recorder
from flakeband.runners.pytest_probe.selection import Selection
from flakeband.sidecar import session_report
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.delivery.connection import ServerConnection
from flakeband.sidecar.experiments.marks import policy_marks
from flakeband.sidecar.gate import summary as gate_summary
from flakeband.sidecar.gate.outcome import judge
from flakeband.sidecar.gate.recording import publications
from flakeband.sidecar.intake import Inputs, Intake
from flakeband.sidecar.settings import Settings


def switch_on(config: pytest.Config, report_path: str | None) -> None:
    if worker := getattr(config, "workerinput", None):
        _select(config, *worker.get("flakeband", ([], [])))
        return
    log = EventLog()
    config.pluginmanager.register(Recorder(config, log.take))
    if report_path:
        config.pluginmanager.register(_SessionReporter(Path(report_path), log))
    if config.getoption("flakeband"):
        try:
            session = _Session(config, None if report_path else log)
        except FlakebandError as error:
            raise pytest.UsageError(f"flakeband: {error}") from error
        config.pluginmanager.register(session)
        _select(config, session.dropped, session.retried)


def _select(config: pytest.Config, dropped: list[str], retried: list[str]) -> None:
    if dropped or retried:
        config.pluginmanager.register(Selection(dropped, retried))


class _SessionReporter:
    def __init__(self, path: Path, log: EventLog) -> None:
        self._path, self._log = path, log

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        report = self._log.report()
        for case in report.cases:
            case.properties = None
        tidy(report, session.config.rootpath)
        with suppress(OSError):  # in a container; `run` then judges by the command alone
            session_report.write(self._path, report)


class _Session:
    def __init__(self, config: pytest.Config, log: EventLog | None) -> None:
        """With no log it only selects, and leaves the rest to `flakeband run`."""
        url, project = config.getoption("flakeband_url"), config.getoption("flakeband_project")
        self._settings = Settings.of(url=url, project=project)
        self._began = time.time()
        self._intake = Intake(Context(self._settings))
        self._connection = ServerConnection(self._settings)
        self._log = log
        self._lines: list[str] = []

        self._intake.context.look_now()
        nightly = config.getoption("flakeband_nightly")
        marks = policy_marks(self._intake, self._connection, nightly=nightly)
        self.dropped, self.retried = marks.dropped, marks.retried

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flakeband"] = self.dropped, self.retried

    def pytest_report_header(self) -> str:
        return gate_summary.inert(
            f"flakeband: project {self._intake.context.project} at {self._connection.address}; "
            f"{len(self.dropped)} red tests left out, {len(self.retried)} may be retried"
        )

    # Last, so that it sees what other plugins have made of the exit status.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # So many new objects would set off a collection over all that pytest holds.
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            if self._log and (report := self._log.report()).cases:
                self._finish(session, report)
        finally:
            gc.set_threshold(*thresholds)

    def _finish(self, session: pytest.Session, report: Report) -> None:
        inputs = Inputs([report])
        try:
            tidy(report, self._intake.context.checkout.root)
        except MalformedError as error:
            inputs = Inputs(errors=[str(error)])
        invocation = Invocation(exit_code=int(session.exitstatus), session_doubts=[])
        self._connection.retry()
        outcome = judge(inputs, invocation, self._intake, self._connection)
        receipt = self._connection.deliver(publications(outcome, self._intake.context, self._began))
        session.exitstatus = outcome.exit_code
        url = self._settings.page_url
        gate_summary.write_summary(outcome, url, os.environ.get("FLAKEBAND_SUMMARY"))
        self._lines = [
            *gate_summary.summary_lines(outcome, url),
            *gate_summary.problem_lines(outcome.warnings, receipt),
            *gate_summary.receipt_lines(receipt, outcome, url),
        ]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.write_line(line)
