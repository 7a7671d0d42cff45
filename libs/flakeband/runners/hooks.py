"""Hooks, which many runners report as a test when they fail.

A hook stands for all the tests around it, which then did not run. So it is never excused.
"""

import re

from flakeband.reports.model import Report

_HOOK_NAME = re.compile(
    # Mocha and Cypress
    r'"(?:before|after) (?:all|each)" hook\b'
    # JUnit under Gradle or Maven, and Python's unittest
    r"|(?:^|::)(?:initializationError|executionError|classMethod"
    r"|(?:setUp|tearDown)(?:Class|Module))(?: \(.*\))?(?: #\d+)?$"
)


def note_failed_hooks(report: Report) -> None:
    """Leave `hook` set on just the hooks that failed for good, and make each a fault."""
    hooks = [
        case
        for case in report.cases
        if case.status == "fail" and (case.hook or _HOOK_NAME.search(case.test_id))
    ]
    if not hooks:
        return
    passed = {case.test_id for case in report.cases if case.status == "pass"}
    for case in hooks:
        case.hook = case.test_id not in passed
    failed = dict.fromkeys(case.test_id for case in hooks if case.hook)
    report.faults += [f"a hook or setup step failed: {test_id}" for test_id in failed]
