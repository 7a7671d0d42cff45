"""Leave out red tests, and retry yellow ones once. Under xdist this runs in each worker."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from flakeband.reports.ids import pytest_id, stable_id


class Selection:
    def __init__(self, dropped: Collection[str], retried: Collection[str]) -> None:
        self._dropped, self._retried = set(dropped), set(retried)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if self._dropped and (red := [item for item in items if _id(item) in self._dropped]):
            config.hook.pytest_deselected(items=red)
            items[:] = [item for item in items if _id(item) not in self._dropped]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if _id(item) not in self._retried or _has_reruns(item):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports: list[Any] = runtestprotocol(item, log=False, nextitem=nextitem)
        if any(report.failed for report in reports):
            for report in reports:
                report.outcome = "rerun" if report.failed else report.outcome
                # A body that passed before its teardown failed is not a pass to be counted.
                if report.when != "call" or not report.passed:
                    item.ihook.pytest_runtest_logreport(report=report)
            item.user_properties.append(("flakeband.retried", "true"))
            renew(item)
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("rerun", "R", "RERUN") if str(report.outcome) == "rerun" else None


def renew(item: pytest.Item) -> None:
    """Before it runs again, a method gets a new instance, as at its first run."""
    if getattr(item, "cls", None):
        vars(item).pop("_instance", None)
        vars(item)["_obj"] = None


def _id(item: pytest.Item) -> str:
    prefix = item.config.getoption("junitprefix", None) or ""
    return stable_id(pytest_id(item.nodeid, prefix))


def _has_reruns(item: pytest.Item) -> bool:
    """pytest-rerunfailures retries it already."""
    config = item.config
    return config.pluginmanager.has_plugin("rerunfailures") and bool(
        item.get_closest_marker("flaky") or config.getoption("reruns") or config.getini("reruns")
    )
