"""Reruns as attempts of the job's own runs. All are kept, and only one of a run can count."""

from collections.abc import Sequence

from msgspec.structs import replace

from flakeband.events import Result
from flakeband.reruns.model import Experiment, Settlement


class Record:
    def __init__(self, results: Sequence[Result]) -> None:
        """`results` are those of the job's own command."""
        self._results = results
        self._last = {result.test_id: result for result in results}
        self._reruns: dict[str, list[Result]] = {}

    def add(self, experiment: Experiment, results: Sequence[Result]) -> dict[str, list[Result]]:
        """Each result as the next attempt of its test's run, by test."""
        added: dict[str, list[Result]] = {}
        subjects = set(experiment.subjects)
        for result in results:
            if (last := self._last.get(test := result.test_id)) is None:
                continue
            self._last[test] = rerun = replace(
                last,
                attempt=(last.attempt or 1) + 1,
                status=result.status,
                started_at=max(result.started_at, last.started_at),
                duration_ms=result.duration_ms,
                fail_reason=result.fail_reason,
                error_message=result.error_message,
                stack_trace=result.stack_trace,
                source_hash=result.source_hash,
                purpose=experiment.purpose if test in subjects else "preceding",
            )
            added.setdefault(test, []).append(rerun)
            self._reruns.setdefault(test, []).append(rerun)
        return added

    def results(self, settlements: Sequence[Settlement]) -> list[Result]:
        """The whole job, with each attempt marked as the settlement of its run says."""
        settled = {each.test_id: each for each in settlements if each.result}
        marked = []
        for result in self._results:
            if settlement := settled.get(result.test_id):
                disproved = settlement.result == "blocked" and result.status == "pass"
                result = replace(result, rerun_result=settlement.result, uncounted=disproved)
            marked.append(result)
        for test, reruns in self._reruns.items():
            settlement = settled.get(test)
            counted = settlement and _settling_attempt(reruns, settlement)
            found = settlement.result if settlement else None
            marked += [replace(r, rerun_result=found, uncounted=r is not counted) for r in reruns]
        return marked


def _settling_attempt(reruns: list[Result], settlement: Settlement) -> Result | None:
    """A flake's first pass, as a plain retry would give; or the failure that stress brought out."""
    own = [rerun for rerun in reruns if rerun.purpose != "preceding"]
    if settlement.result == "passed":
        return next(rerun for rerun in own if rerun.status == "pass")
    return next((r for r in own if r.purpose == "stress" and r.status == "fail"), None)
