"""`go test` and gotestsum. What a Go test prints is read in `reports.gotext`."""

from flakeband.reports import gotext
from flakeband.reports.model import Case, Report
from flakeband.runners.base import JUnitCase, JUnitSuite, Runner
from flakeband.runners.go_driver import GoDriver


class Go(Runner):
    name = "go"
    program = "go test|gotestsum"
    driver = GoDriver()
    option_variable = "GOFLAGS"
    fail_fast = r"--?(?:test|ginkgo)\.fail-?fast(?!=false)"

    def signed(self, suite: JUnitSuite) -> bool:
        return "go.version" in suite.properties

    def wrote_failure(self, case: Case) -> bool:
        return case.message == "Failed" and "--- FAIL" in (case.stack or "")

    def as_retries(self, same: list[JUnitCase]) -> list[Case]:
        # gotestsum does not keep time's order, but it reruns only until a pass.
        return sorted((each.case for each in same), key=lambda case: case.status == "pass")

    def inspect_failure(self, name: str, case: Case, report: Report) -> None:
        output = case.stack or ""
        if name == "TestMain" or gotext.BUILD_FAILED.search(f"{name} {output}"):
            report.faults.append(f"a Go package failed outside its tests: {output[-200:]}")
        if gotext.panicked(output):
            report.doubts.append(gotext.panic_doubt(name))
        case.message, case.stack = gotext.failure_text(output)
