"""pytest, with or without xdist and rerunfailures."""

import re
from collections.abc import Iterator

from flakeband.reports.model import Case, Report, joined
from flakeband.runners.base import JUnitCase, JUnitSuite, Runner
from flakeband.runners.invocation import Invocation, Options
from flakeband.runners.pytest_driver import PytestDriver


class Pytest(Runner):
    name = "pytest"
    program = r"py\.?test"
    driver = PytestDriver()
    option_variable = "PYTEST_ADDOPTS"
    config_files = "pyproject.toml tox.ini setup.cfg .coveragerc"
    config_flag = "--config-file|-c"
    default_config_files = "pytest.ini .pytest.ini pytest.toml .pytest.toml"
    fail_fast = r"""(?<![^\s"'=])(?:-[qvsl]*x[qvslx]*|--sw|--stepwise)(?![\w-])"""
    fail_fast_off = r"--maxfail[= ]0"
    reports_its_session = True
    junit_attributes = "name errors failures skipped tests time timestamp hostname"

    def own_part(self, file_name: str, text: str) -> str:
        return "\n".join(re.findall(r"(?m)^\s*(?:addopts|fail_under)\b.*(?:\n+[ \t]+.*)*", text))

    def doubts(self, invocation: Invocation, options: Options) -> Iterator[str]:
        text = options.text
        measured = "--cov" in text and "--no-cov " not in text
        limited = re.search(r"fail[-_]under\s*=?\s*[1-9]", text) and "fail-under=0" not in text
        if invocation.exit_code and measured and limited:
            yield "pytest exits 1 for missed coverage too; add --cov-fail-under=0, check it apart"

    def signed(self, suite: JUnitSuite) -> bool:
        return suite.attributes.get("name") == "pytest" or suite.root.get("name") == "pytest tests"

    def wrote_failure(self, case: Case) -> bool:
        return case.message == "collection failure" or case.test_id == "pytest::internal"

    def as_retries(self, same: list[JUnitCase]) -> list[Case]:
        run = [same[0].case]
        for case in (each.case for each in same[1:]):
            earlier = run[-1]
            if earlier.status == "fail" and (case.message or "").startswith("failed on teardown"):
                # One attempt that failed twice, in its body and in its teardown.
                earlier.message = joined([earlier.message, case.message])
                earlier.stack = f"{earlier.stack or ''}\n{case.stack or ''}"
                continue
            if earlier.status == "pass":
                # pytest-rerunfailures leaves an empty element for each attempt that it retried.
                earlier.status = "fail"
            run.append(case)
        return run

    def inspect_failure(self, name: str, case: Case, report: Report) -> None:
        if case.message == "collection failure":
            report.faults.append(f"{name} could not be collected")
        elif case.test_id == "pytest::internal":
            report.faults.append("pytest had an internal error")
