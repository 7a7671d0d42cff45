"""The pytest plugin's switch. While it is off, nothing more of flakeband is even imported."""

from __future__ import annotations  # pytest 6 loads this too, and lacks the types

import os

import pytest

# Set by `flakeband run`, which then publishes and gates, and only wants to read how pytest ended.
# The variable keeps its name, since `run` and this plugin may be of different releases.
SESSION_REPORT = "FLAKEBAND_WITNESS"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("flakeband")
    group.addoption(
        "--flakeband", action="store_true", help="publish every attempt, and apply the gate"
    )
    group.addoption("--flakeband-url", metavar="URL", help="the server (FLAKEBAND_URL)")
    group.addoption("--flakeband-project", metavar="NAME", help="the project (FLAKEBAND_PROJECT)")
    group.addoption(
        "--flakeband-nightly",
        action="store_true",
        help="run red tests too, as a scheduled pipeline does (FLAKEBAND_NIGHTLY)",
    )


def pytest_configure(config: pytest.Config) -> None:
    # Taken out, so that a pytest which a test starts does not speak for this one.
    report_path = os.environ.pop(SESSION_REPORT, None)
    if report_path or config.getoption("flakeband"):
        # pytest would rewrite the asserts of every module of ours, which takes a second.
        with pytest.MonkeyPatch.context() as patch:
            rewriter = config.pluginmanager.rewrite_hook
            patch.setattr(rewriter, "find_spec", lambda *_: None, raising=False)
            from flakeband.sidecar.pytest_plugin.session import switch_on

        switch_on(config, report_path)
