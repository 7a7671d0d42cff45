"""Tell what pytest does as plain events, which `reports.pytestevents` makes into a report."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

import pytest

# The options that hold the seeds of pytest-randomly and pytest-random-order.
SEED_OPTIONS = {"randomly": "randomly_seed", "random-order": "random_order_seed"}
_OUTPUT_KEPT = 20_000


class Recorder:
    """Under xdist it lives in the controller, which hears every worker's reports."""

    def __init__(self, config: pytest.Config, tell: Callable[[dict[str, Any]], None]) -> None:
        self._config, self._tell = config, tell

    def pytest_sessionstart(self) -> None:
        option = self._config.option
        seeds = {"hash": os.environ.get("PYTHONHASHSEED")}
        seeds["randomly"] = getattr(option, SEED_OPTIONS["randomly"], None)
        seed = getattr(option, SEED_OPTIONS["random-order"], None)
        if getattr(option, "random_order_enabled", False) or str(seed).isdigit():
            seeds["random-order"] = str(seed).rpartition(":")[2]
        self._tell(
            {
                "event": "start",
                "start": time.time(),
                "prefix": getattr(option, "junitprefix", None) or "",
                "seeds": {name: str(seed) for name, seed in seeds.items() if str(seed).isdigit()},
            }
        )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._config.option.collectonly:
            for item in session.items:
                self._tell({"event": "listed", "nodeid": item.nodeid})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        gateway = getattr(getattr(report, "node", None), "gateway", None)
        event: dict[str, Any] = {
            "event": "phase",
            "nodeid": report.nodeid,
            "worker": getattr(gateway, "id", None),
            "when": report.when,
            "outcome": str(report.outcome),
            "start": getattr(report, "start", 0),
            "seconds": report.duration,
        }
        if describe := getattr(report, "_sub_test_description", None) or getattr(
            report, "sub_test_description", None
        ):
            event["subtest"] = _encodable(describe())
        if event["outcome"] in ("failed", "rerun"):
            crash = getattr(report.longrepr, "reprcrash", None)
            event["stack"] = _encodable(str(report.longrepr))
            event["message"] = _encodable(crash.message) if crash else event["stack"]
            output = "\n".join(text for _, text in report.sections)
            event["output"] = _encodable(output[-_OUTPUT_KEPT:])
        if report.user_properties:
            event["properties"] = {
                str(name): _encodable(str(value)) for name, value in report.user_properties
            }
        self._tell(event)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._tell({"event": "uncollected", "nodeid": report.nodeid})

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._tell({"event": "fault", "message": f"pytest was interrupted: {excinfo.exconly()}"})

    def pytest_internalerror(self) -> None:
        self._tell({"event": "fault", "message": "pytest had an internal error"})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        collected = 0 if self._config.option.collectonly else session.testscollected
        self._tell({"event": "finish", "collected": collected, "failed": session.testsfailed})


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
