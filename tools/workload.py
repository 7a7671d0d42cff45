"""A seeded stream of simulated CI jobs, to put load on a server. It is no test of the rules."""

import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import count

from flakeband.backtest import history_events
from flakeband.events import Batch, QuarantineList, Result

PROJECT = "load"
START = datetime(2026, 1, 5, tzinfo=UTC)


def results(tests: int, jobs: int | None = None, flaky_share: float = 0.08) -> Iterator[Result]:
    """Each job runs every test, with one retry. Half of the flaky tests are fixed now and then."""
    chance = random.Random(1)
    rates = [chance.uniform(0.03, 0.4) * (chance.random() < flaky_share) for _ in range(tests)]
    for job in count() if jobs is None else range(jobs):
        branch = "main" if job % 3 else f"change-{job}"
        commit, began = chance.randbytes(20).hex(), START + timedelta(minutes=30 * job)
        for test, rate in enumerate(rates):
            fixed = test % 2 and job % 400 > 150
            for attempt in (1, 2):
                failed = not fixed and rate and chance.random() < rate
                yield Result(
                    project=PROJECT,
                    test_id=f"tests/area_{test % 40}/test_part_{test % 300}.py::test_case_{test}",
                    job_id=f"job-{job}",
                    attempt=attempt,
                    status="fail" if failed else "pass",
                    started_at=began + timedelta(milliseconds=10 * test + attempt),
                    duration_ms=chance.randrange(5, 900),
                    branch=branch,
                    commit_sha=commit,
                    env_id="linux",
                    error_message=_error(test, chance) if failed else None,
                )
                if not failed:
                    break


def _error(test: int, chance: random.Random) -> str:
    # Letters, since a signature masks numbers and the flakes would look like one incident.
    thing = "".join(chr(ord("g") + int(digit)) for digit in str(test))
    return f"TimeoutError: waited {chance.randrange(900)} ms for the {thing} queue"


def batches(history: Iterable[Result]) -> Iterator[Batch]:
    """One for each job, stamped as `publish` and `replay` stamp it."""
    listings = lambda named: QuarantineList(project=named or PROJECT)  # noqa: E731
    for attempts, job in history_events(history, listings):
        yield Batch(attempts=attempts, jobs=[job])
