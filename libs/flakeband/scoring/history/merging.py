"""Joining two histories of one test, as after a rename or a rebuild."""

from operator import attrgetter

from flakeband.scoring.history import editing, forgetting
from flakeband.scoring.history.model import History
from flakeband.scoring.history.recording import find_run, too_old
from flakeband.scoring.history.runs import Pass, Place, RunFailure, RunId


def merge(into: History, other: History, kept_days: int) -> None:
    """Add the runs that `other` remembers and `into` has not seen."""
    into.open_runs |= other.open_runs
    for name, source in other.environments.items():
        env = into.environments.get(name) or editing.add_environment(into, name)
        runs: list[Pass | RunFailure]
        runs = [*source.default.passes(), *source.branches.passes(), *source.failures]
        for run in sorted(runs, key=attrgetter("at", "key")):
            lane, failed = env.lane(run.branch), isinstance(run, RunFailure)
            if find_run(env, lane, run.key) or too_old(lane, run.at, failed=failed):
                continue
            if isinstance(run, RunFailure):
                into.summaries |= {s: other.summaries.get(s, "") for s in run.signatures}
                editing.add_failure(into, env, run)
            else:
                place = other.places[run.place] or Place()
                run_id = RunId(run.key, run.branch, run.code, place, None)
                editing.add_pass(into, env, run_id, run.at, run.attempts)
            forgetting.forget(into, env, run.at, kept_days)
        for excluded in source.excluded:
            if excluded not in env.excluded:
                editing.add_excluded(env, excluded)
