"""What a job's runner and reports say of whether all its tests ran."""

from collections.abc import Sequence

from msgspec.structs import replace

from flakeband.quarantine.gate import Ruling
from flakeband.reports.model import Report
from flakeband.runners.invocation import Invocation
from flakeband.runners.table import runner_named
from flakeband.sidecar.intake import Inputs


def word_on_completeness(inputs: Inputs, invocation: Invocation) -> bool | None:
    """Whether the run went to its end, by the user's or the runner's word. None if neither says."""
    if inputs.errors or invocation.session_doubts or any(r.faults for r in inputs.reports):
        return False
    if invocation.assume_complete:
        return True
    if any(report.doubts for report in inputs.reports):
        return False
    # A runner speaks only for its own reports.
    all_spoke = all(runner_named(report.runner).reports_its_session for report in inputs.reports)
    if invocation.session_doubts is not None and all_spoke and not inputs.histories:
        return True
    return None


def block_failed_hooks(ruling: Ruling, reports: Sequence[Report], prefix: str) -> None:
    """Take back the excuse of any hook, however it came to be on the list."""
    hooks = {prefix + case.test_id for report in reports for case in report.cases if case.hook}
    why = "a hook or setup step, not a test: the tests that need it may not have run"
    if hooks:
        decisions = ruling.blocking + ruling.excused
        ruling.blocking = [d for d in ruling.blocking if d.test_id not in hooks] + [
            replace(d, rule="hook", why=why, evidence=[], would_excuse=False)
            for d in decisions
            if d.test_id in hooks
        ]
        ruling.excused = [d for d in ruling.excused if d.test_id not in hooks]
