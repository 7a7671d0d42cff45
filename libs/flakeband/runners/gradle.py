"""Gradle, with or without its test-retry plugin."""

import re
from collections.abc import Iterator

from flakeband.reports.model import Case
from flakeband.runners import jvm
from flakeband.runners.base import Crash, JUnitCase, Runner, until_a_pass
from flakeband.runners.invocation import Invocation, Options


class Gradle(Runner):
    name = "gradle"
    program = "gradlew?"
    config_files = "build.gradle* settings.gradle* buildSrc/src/main/*/*.gradle* gradle/*.gradle*"
    config_flag = "--build-file|-b|--init-script|-I|--project-dir|-p"
    fail_fast = r"\b(?:setF|f)ailFast(?![\s=(]*false\b)(?:\s*[=(]\s*|[ \t]+)[^\n}]+"
    crash = Crash(
        r"Test Executor \d+' finished with non-zero|Could not complete execution for Gradle Test",
        "a test JVM died, so its tests are missing from the reports",
    )
    tests_failed = "There were failing tests"
    junit_attributes = "name tests skipped failures errors timestamp hostname time"

    def doubts(self, invocation: Invocation, options: Options) -> Iterator[str]:
        projects = re.search(r"(?m)^\s*include\b", options.text)
        if invocation.exit_code and (projects or not jvm.only_tests_failed(invocation, options)):
            yield (
                "Gradle stops at the first task that fails; "
                "set ignoreFailures = true on its test tasks, and the reports decide"
            )

    def as_retries(self, same: list[JUnitCase]) -> list[Case] | None:
        # A parameterised test is named "[1] value", whichever method it belongs to.
        if same[0].case.test_id.startswith("["):
            return None
        return until_a_pass([each.case for each in same])
