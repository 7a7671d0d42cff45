"""A test's latest runs in the order of time, which is what most figures are taken over."""

from collections.abc import Mapping

from msgspec import Struct

from flakeband.scoring.history.forgetting import REMEMBERED_RUNS
from flakeband.scoring.history.model import Environment, History
from flakeband.scoring.history.runs import PASS, PASS_LAYOUT, Place


class Run(Struct, frozen=True, order=True, gc=False):
    at: int
    key: bytes
    env_id: str
    place: Place
    outcomes: str

    @property
    def failed(self) -> bool:
        """In any attempt."""
        return bool(self.outcomes.strip(PASS))


def recent_runs(history: History, environments: Mapping[str, Environment]) -> list[Run]:
    """Up to 128 of each environment, as far back as none of its runs is forgotten."""
    places, runs = [place or Place() for place in history.places], []
    for name, env in environments.items():
        since = env.complete_since
        passes = PASS_LAYOUT.iter_unpack(env.default.packed + env.branches.packed)
        own = [Run(at, key, name, places[n], PASS * k) for at, key, _, _, n, k in passes]
        own += [Run(run.at, run.key, name, run.place, run.outcomes) for run in env.failures]
        runs += sorted([run for run in own if run.at > since])[-REMEMBERED_RUNS:]
    return sorted(runs)


def strip(history: History, runs: list[Run]) -> str:
    """A letter for each run: . pass, f flaky, F failure, i incident, b flagged board."""
    marks = [(run.at, run.key, _mark(run)) for run in runs[-REMEMBERED_RUNS:]]
    for env in history.environments.values():
        marks += [(r.at, r.key, r.mark) for r in env.excluded if r.at > env.complete_since]
    return "".join([mark for _, _, mark in sorted(marks)[-REMEMBERED_RUNS:]])


def _mark(run: Run) -> str:
    if not run.failed:
        return PASS
    return "f" if PASS in run.outcomes else "F"
