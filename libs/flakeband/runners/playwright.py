"""Playwright's test runner."""

from flakeband.runners import javascript
from flakeband.runners.base import JUnitSuite, Runner


class Playwright(Runner):
    name = "playwright"
    program = "playwright"
    config_flag = "--config|-c"
    default_config_files = "playwright.config.*"
    fail_fast = rf"\s-x\b|{javascript.switched_on('maxFailures')}"
    fail_fast_off = r"--max-failures[= ]0"
    junit_attributes = "name timestamp hostname tests failures skipped time errors"

    def id_suffix(self, suite: JUnitSuite) -> str:
        """It writes the project, which is mostly a browser, in place of the host's name."""
        return f" [{project}]" if (project := suite.attributes.get("hostname")) else ""
