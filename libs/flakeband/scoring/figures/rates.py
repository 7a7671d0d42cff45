"""A test's figures other than its score."""

from collections import defaultdict
from itertools import pairwise
from statistics import fmean, pstdev
from typing import Literal

from flakeband.events import PoolRate, Rate
from flakeband.events.terms import DAY
from flakeband.scoring.figures.recent import Run, recent_runs
from flakeband.scoring.history.model import History
from flakeband.scoring.history.runs import PASS_LAYOUT, Place
from flakeband.scoring.statistics import rate

INSTABILITY_RUNS = 30
# A flake rate means something from this many runs.
RANKED_RUNS = 30


def flake_rates(history: History, days: int, wrong_clock: bool) -> tuple[Rate, Rate]:
    """Flaky runs over the last days: on all branches, and on the default branch."""
    since = history.newest_at - days * DAY
    day = since // DAY
    runs = {True: history.default_runs.since(day), False: history.branch_runs.since(day)}
    flaky = {True: history.default_flaky.since(day), False: history.branch_flaky.since(day)}
    for env in history.environments.values():
        for default, lane in (True, env.default), (False, env.branches):
            runs[default] += sum([run[0] >= since for run in PASS_LAYOUT.iter_unpack(lane.packed)])
        for run in env.failures:
            if run.at >= since:
                runs[run.default_branch] += 1
                is_the_clock = wrong_clock and run.only_out_of_sync
                flaky[run.default_branch] += run.code_also_passed and not is_the_clock
    return rate(sum(flaky.values()), sum(runs.values())), rate(flaky[True], runs[True])


def instability(history: History) -> float:
    """The spread of the daily pass rate, times how often one run differs from the next."""
    runs = recent_runs(history, history.failing_environments())[-INSTABILITY_RUNS:]
    changes = sum(a.failed != b.failed for a, b in pairwise(runs))
    if not changes:
        return 0.0
    days: defaultdict[int, list[bool]] = defaultdict(list)
    for run in runs:
        days[run.at // DAY].append(not run.failed)
    return round(pstdev([fmean(day) for day in days.values()]) * changes / (len(runs) - 1), 3)


def pools(runs: list[Run]) -> list[PoolRate]:
    """Runs and failing runs, for each environment, tier and board."""
    failed: defaultdict[tuple[str, Place], list[bool]] = defaultdict(list)
    for run in runs:
        failed[run.env_id, run.place].append(run.failed)
    found: dict[tuple[str, str], PoolRate] = {}
    for (env_id, place), own in failed.items():
        names: dict[Literal["environment", "tier", "board"], str | None]
        names = {"environment": env_id, "tier": place.tier, "board": place.board}
        for kind, name in names.items():
            if name:
                empty = PoolRate(kind=kind, name=name, failing=0, runs=0)
                pool = found.setdefault((kind, name), empty)
                pool.runs += len(own)
                pool.failing += sum(own)
    return [found[key] for key in sorted(found)]
