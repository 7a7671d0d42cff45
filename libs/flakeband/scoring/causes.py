"""Causes of failure that are not flakiness."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile
from statistics import median

from flakeband.events import Cause, PoolRate
from flakeband.policy import BrokenPolicy
from flakeband.scoring.card import LETTERS, PASS, Card, Place, Run
from flakeband.scoring.statistics import ONE_SIDED_95, wilson

SYNC = LETTERS["SYNC_ERR"]
# How many clean runs under the new version end a drift.
DRIFT_RECOVERY = 3


def by_environment(card: Card, counted: list[Run]) -> dict[str, list[Run]]:
    names = [place.env for place in card.places]
    if len(set(names)) == 1:
        return {names[0]: counted}
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in counted:
        runs[names[run.place]].append(run)
    return runs


def failing_streak(runs: list[Run]) -> list[Run]:
    """The newest default-branch runs that all failed, newest first."""
    default = (run for run in reversed(runs) if not run.branch)
    return list(takewhile(lambda run: PASS not in run.outcomes, default))


def broken(
    env: str, streak: list[Run], chance: float, excused: Collection[str], policy: BrokenPolicy
) -> Cause | None:
    """Failures in a row that noise does not explain. Noise has only its own signatures."""
    unfamiliar = list(takewhile(lambda run: not fails_as(run, excused), streak))
    if len(streak) >= policy.runs and chance ** len(streak) < policy.chance:
        run = streak
    elif len(unfamiliar) >= policy.runs:
        run = unfamiliar
    else:
        return None
    _explain(run)
    first = run[-1].fault
    assert first is not None
    start = f"commit {first.commit_sha[:10]}" if first.commit_sha else f"job {first.job_id}"
    return Cause(
        kind="broken",
        detail=f"failing on the default branch in {env} since {start}",
        since=run[-1].at,
        env_id=env,
        commit_sha=first.commit_sha,
        job_id=first.job_id,
    )


def drift(card: Card, env: str, runs: list[Run]) -> Cause | None:
    """Failures of a new kind that came in with the newest model or data version."""
    if not any(run.fault for run in runs[-DRIFT_RECOVERY:]):
        return None
    after = card.places[runs[-1].place]
    current = [place.setting == after.setting for place in card.places]
    new = [run for run in runs if current[run.place]]
    old = [run for run in runs if not current[run.place] and run.at <= new[0].at]
    faulty = [run for run in new if run.fault]
    if not old or old[-1].fault or not new[0].fault or 2 * len(faulty) < len(new):
        return None
    familiar = {signature for run in old if run.fault for signature in run.fault.signatures}
    failed_attempts = sum(len(run.outcomes.replace(PASS, "")) for run in faulty)
    wavers_once = len(faulty) == 1 and PASS in faulty[0].outcomes
    if failed_attempts < 2 or wavers_once or fails_as(new[0], familiar):
        return None
    _explain([run for run in faulty if PASS not in run.outcomes])
    was, now = _versions(card.places[old[-1].place], after)
    return Cause(
        kind="drift",
        detail=f"failing in {env} since {was} became {now}",
        since=new[0].at,
        env_id=env,
        commit_sha=new[0].fault.commit_sha,
        job_id=new[0].fault.job_id,
        before=was,
        after=now,
    )


def time_sync(counted: Sequence[Run]) -> Cause | None:
    faulty = [run for run in counted if run.fault]
    synced = [run for run in faulty if SYNC in run.outcomes]
    if len(synced) < 2 or 2 * len(synced) <= len(faulty):
        return None
    offsets = [o for r in synced if r.fault and (o := r.fault.clock_offset_ms) is not None]
    offset = median(offsets) if offsets else None
    detail = f"{len(synced)} of its {len(faulty)} failing runs are time-sync errors"
    return Cause(
        kind="time_sync",
        detail=detail if offset is None else f"{detail}, at a clock offset near {offset:g} ms",
        since=synced[0].at,
        clock_offset_ms=offset,
    )


def environment_bound(pools: Sequence[PoolRate]) -> Cause | None:
    """One pool is surely worse than another, and by much."""
    for kind in "environment", "tier":
        known = [pool for pool in pools if pool.kind == kind and pool.runs >= 5]
        if len(known) < 2:
            continue
        worst = max(known, key=lambda pool: wilson(pool.failing, pool.runs, ONE_SIDED_95)[0])
        best = min(known, key=lambda pool: wilson(pool.failing, pool.runs, ONE_SIDED_95)[1])
        at_least = wilson(worst.failing, worst.runs, ONE_SIDED_95)[0]
        at_most = wilson(best.failing, best.runs, ONE_SIDED_95)[1]
        if at_least > at_most and worst.failing / worst.runs >= 3 * best.failing / best.runs:
            return Cause(
                kind="environment_bound",
                detail=(
                    f"fails in {worst.failing} of {worst.runs} runs on {worst.name}, but in "
                    f"{best.failing} of {best.runs} on {best.name}; pin it to {best.name}"
                ),
                env_id=worst.name,
                pin_to=best.name,
            )
    return None


def fails_as(run: Run, signatures: Collection[str]) -> bool:
    return run.fault is not None and all(s in signatures for s in run.fault.signatures)


def _explain(runs: list[Run]) -> None:
    for run in runs:
        if run.fault:
            run.fault.explained = True


def _versions(before: Place, after: Place) -> tuple[str, str]:
    pairs = ("model", before.model, after.model), ("data", before.data, after.data)
    changed = [(name, was or "none", now or "none") for name, was, now in pairs if was != now]
    return (
        " and ".join(f"{name} {was}" for name, was, _ in changed),
        " and ".join(f"{name} {now}" for name, _, now in changed),
    )
