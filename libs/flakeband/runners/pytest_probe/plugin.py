"""The probe's entry: read the orders, record, and select. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from flakeband.runners.pytest_probe.experiment import ChosenTests, set_options
from flakeband.runners.pytest_probe.recorder import Recorder
from flakeband.runners.pytest_probe.selection import Selection


def _orders(folder: str | None) -> dict[str, Any]:
    return json.loads(Path(folder, "orders.json").read_bytes()) if folder else {}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    # Taken out, so that a pytest which a test starts does not speak for this one.
    folder = vars(early_config)["flakeband_folder"] = os.environ.pop("FLAKEBAND_PROBE", None)
    if "experiment" in _orders(folder):
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts in this very hook
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    if experiment := _orders(vars(config).get("flakeband_folder")).get("experiment"):
        set_options(config, experiment)
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    worker = getattr(config, "workerinput", None)
    folder = vars(config).get("flakeband_folder")
    orders = worker.get("flakeband_orders", {}) if worker else _orders(folder)
    # With `--flakeband`, the installed plugin selects, by its own options.
    if config.getoption("flakeband", False):
        orders = {}
    elif folder:
        os.environ.pop("FLAKEBAND_WITNESS", None)
    if folder and not worker:
        log = _Log(Path(folder, f"pytest-{time.time_ns()}-{os.getpid()}.jsonl"), orders)
        config.pluginmanager.register(log)
        config.pluginmanager.register(Recorder(config, log.write))
        config.add_cleanup(log.close)
    if "experiment" in orders:
        config.pluginmanager.register(ChosenTests(config, orders["experiment"]))
    elif orders.get("dropped") or orders.get("retried"):
        config.pluginmanager.register(Selection(orders["dropped"], orders["retried"]))


class _Log:
    def __init__(self, path: Path, orders: dict[str, Any]) -> None:
        # Unbuffered, so that a crash loses nothing. Opened now, before a test can fake the disk.
        self._file, self._orders = path.open("ab", buffering=0), orders
        self._encode = json.JSONEncoder().encode

    def write(self, event: dict[str, Any]) -> None:
        self._file.write(self._encode(event).encode() + b"\n")

    def close(self) -> None:
        self._file.close()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flakeband_orders"] = self._orders

    def pytest_report_header(self) -> list[str]:
        dropped, retried = (len(self._orders.get(key, ())) for key in ("dropped", "retried"))
        line = f"flakeband: {dropped} red tests left out, {retried} may be retried"
        return [line] if dropped or retried else []
