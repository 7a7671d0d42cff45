"""Repeat tests, and give each one's failure rate."""

import time
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from flakeband.events import Rate
from flakeband.reports.model import Case
from flakeband.scoring.statistics import rate
from flakeband.sidecar.experiments.experiment import Experiment, Observation
from flakeband.sidecar.experiments.lab import Lab

# Up to this many runs get a process each. More share about ten, which still vary the seeds.
_PROCESS_EACH, _PROCESSES, _FEWEST_SHARING = 20, 10, 5


class Repeats(Struct):
    # As in `Observation`, for all the commands together.
    attempts: dict[str, list[Case]]
    faults: list[str] = []
    timed_out: bool = False
    stop: int | None = None

    def rate(self, test_id: str) -> Rate:
        cases = self.attempts[test_id]
        return rate(sum(case.status == "fail" for case in cases), len(cases))


def repeat_and_rate(
    lab: Lab,
    experiment: Experiment,
    *,
    before: Sequence[str] = (),
    progress: Callable[[int], None] = lambda _: None,
) -> Repeats:
    """Run the experiment's tests its `times`, within its `seconds`, each time after `before`."""
    repeats, done = Repeats({test_id: [] for test_id in experiment.tests}), 0
    shares = experiment.times > _PROCESS_EACH and not before
    size = max(_FEWEST_SHARING, experiment.times // _PROCESSES) if shares else 1
    size = experiment.times if experiment.one_process else size
    deadline = None if experiment.seconds is None else time.monotonic() + experiment.seconds
    while done < experiment.times and not (repeats.timed_out or repeats.stop or repeats.faults):
        times = min(size, experiment.times - done)
        left = None if deadline is None else deadline - time.monotonic()
        tests = [*before, *experiment.tests]
        seen = lab.run(
            replace(experiment, tests=tests, times=times, one_process=True, seconds=left)
        )
        repeats.timed_out, repeats.stop, repeats.faults = seen.timed_out, seen.stop, seen.faults
        if times > 1 and not experiment.one_process and _cannot_share(seen):
            size = 1
            continue
        if not any(seen.attempts[test_id] for test_id in experiment.tests):
            break
        for test_id, cases in repeats.attempts.items():
            cases += seen.attempts[test_id]
        progress(done := done + times)
    return repeats


def _cannot_share(seen: Observation) -> bool:
    """A test that passes only once in a process is not flaky: no job runs it twice there."""
    runs = ([case.status for case in cases] for cases in seen.attempts.values())
    shared = seen.commands < max(map(len, seen.attempts.values()))
    return shared and any(run[:1] == ["pass"] and set(run[1:]) == {"fail"} for run in runs)
