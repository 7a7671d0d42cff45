"""A card's figures other than its score."""

from collections import Counter, defaultdict
from itertools import pairwise
from statistics import fmean, pstdev
from typing import Literal

from flakeband.events import PoolRate, Rate
from flakeband.events.terms import DAY
from flakeband.scoring.card import PASS, Card, Run
from flakeband.scoring.statistics import rate

INSTABILITY_RUNS = 30


def flake_rates(card: Card, counted: list[Run], days: int) -> tuple[Rate, Rate]:
    """Flaky runs over the last days: on all branches, and on the default branch."""
    since = card.now() - days * DAY
    older = [day for day in card.days if day.number >= since // DAY]
    runs = [run for run in counted if run.at >= since]
    flaky = [run for run in runs if run.fault and PASS in run.outcomes]
    return (
        rate(len(flaky) + sum(d.flaky for d in older), len(runs) + sum(d.runs for d in older)),
        rate(
            sum(not run.branch for run in flaky) + sum(day.default_flaky for day in older),
            sum(not run.branch for run in runs) + sum(day.default_runs for day in older),
        ),
    )


def instability(counted: list[Run]) -> float:
    """The spread of the daily pass rate, times how often one run differs from the next."""
    runs = counted[-INSTABILITY_RUNS:]
    changes = sum((a.fault is None) != (b.fault is None) for a, b in pairwise(runs))
    if not changes:
        return 0.0
    days: defaultdict[int, list[bool]] = defaultdict(list)
    for run in runs:
        days[run.at // DAY].append(run.fault is None)
    return round(pstdev([fmean(day) for day in days.values()]) * changes / (len(runs) - 1), 3)


def pools(card: Card, counted: list[Run]) -> list[PoolRate]:
    runs = Counter(run.place for run in counted)
    failing = Counter(run.place for run in counted if run.fault)
    found: dict[tuple[str, str], PoolRate] = {}
    for index, count in runs.items():
        place = card.places[index]
        names: dict[Literal["environment", "tier", "board"], str | None]
        names = {"environment": place.env, "tier": place.tier, "board": place.board}
        for kind, name in names.items():
            if name:
                empty = PoolRate(kind=kind, name=name, failing=0, runs=0)
                pool = found.setdefault((kind, name), empty)
                pool.runs += count
                pool.failing += failing[index]
    return [found[key] for key in sorted(found)]


def strip(card: Card) -> str:
    return "".join([_letter(run) for run in card.runs])


def _letter(run: Run) -> str:
    if run.excluded and run.outcomes.strip(PASS):
        return run.excluded[0]
    if run.fault is None:
        return PASS
    return "f" if PASS in run.outcomes else "F"
