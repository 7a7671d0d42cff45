"""Which failures show that a test fails by chance: proofs, blips and echoes."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from flakeband.events import Evidence
from flakeband.events.cards import EvidenceKind
from flakeband.policy import EvidencePolicy
from flakeband.scoring.history.runs import Position, RunFailure

Streak = list[RunFailure]
# The kind of each run that is evidence, by its key.
Kinds = dict[bytes, EvidenceKind]
# The runs in which no attempt passed, by the number of runs before them.
Outright = Mapping[int, RunFailure]


class Failures(Struct, frozen=True, gc=False):
    """All that the rules read of one environment. Most passes leave it as it was."""

    env_id: str
    runs: tuple[RunFailure, ...]
    # How many of them, from the oldest, are too old to be evidence.
    expired: int
    # Failures before these positions may be forgotten: among all runs, and the default branch's.
    complete_from: int
    default_complete_from: int
    # The environment's position, if its newest run is the last of them and had no pass.
    failing_at: Position | None
    # The keys of those that are no evidence: a drift, a rerun or a clean checkout explains them.
    explained: frozenset[bytes]


def evidence_kinds(env: Failures, streaks: Sequence[Streak], policy: EvidencePolicy) -> Kinds:
    """As if no streak were a break. A proof is a run that failed on code that also passed."""
    kinds: Kinds = {run.key: "proof" for run in env.runs if run.passed_at is not None}
    outright = {run.position.runs: run for run in env.runs if not run.flaky}
    for streak in streaks:
        if blip(streak, env, outright, policy):
            for run in streak:
                kinds.setdefault(run.key, "blip")
    on_branches = [run for run in env.runs if run.passed_at is None and not run.default_branch]
    branches = [run.branch for run in on_branches]
    for run in on_branches:
        if branches.count(run.branch) == 1 and echo(run, env, outright):
            kinds[run.key] = "echo"
    for key in env.explained:
        kinds.pop(key, None)
    return kinds


def in_view_of_breaks(kinds: Kinds, broken: Iterable[RunFailure]) -> Kinds:
    """A run in a break is evidence only if its code passed later."""
    lost = {run.key for run in broken if run.passed_at is None or run.passed_at <= run.at}
    if lost.isdisjoint(kinds):
        return kinds
    return {key: kind for key, kind in kinds.items() if key not in lost}


def blip(streak: Streak, env: Failures, outright: Outright, policy: EvidencePolicy) -> bool:
    """One or two failures on the default branch between passes, which no other branch inherited."""
    first = streak[0]
    if len(streak) > policy.blip_runs or first.mended_at is None:
        return False
    if first.position.default_runs <= env.default_complete_from:
        return False
    if first.position.runs <= env.complete_from:
        return False
    # A short regression also fails every branch that runs meanwhile, and a flake does not.
    too_many = policy.blip_runs + 1
    for run in streak:
        if run.beside_new_versions or _alike_neighbours(run, outright, too_many) == too_many:
            return False
    return True


def echo(run: RunFailure, env: Failures, outright: Outright) -> bool:
    """A branch's only failure, between two runs that did not fail that way."""
    is_newest = env.failing_at is not None and run is env.runs[-1]
    surrounded = run.position.runs > env.complete_from and not is_newest
    return surrounded and not _alike_neighbours(run, outright, 1)


def default_streaks(runs: Sequence[RunFailure]) -> list[Streak]:
    """The default branch's failures, grouped where no pass of that branch stands between."""
    streaks: list[Streak] = []
    following = None
    for run in runs:
        if run.default_branch and not run.flaky:
            if run.position.default_runs != following:
                streaks.append([])
            streaks[-1].append(run)
            following = run.position.default_runs + 1
    return streaks


def final_streak(env: Failures) -> Streak:
    """The environment's newest runs, of any branch, as far back as they all failed."""
    streak: Streak = []
    expected = env.failing_at.runs if env.failing_at else -1
    for run in reversed(env.runs):
        if run.flaky or run.position.runs != (expected := expected - 1):
            break
        streak.insert(0, run)
    return streak


def evidence_of(runs: Iterable[RunFailure], kinds: Kinds, env_id: str) -> list[Evidence]:
    return [
        Evidence(
            kind=kind,
            signature=error.signature,
            at=run.at,
            job_id=run.job_id,
            attempt_id=error.attempt_id,
            env_id=env_id,
            default_branch=run.default_branch,
            branch=run.branch_name,
            commit_sha=run.commit_sha,
            hardware_id=run.place.board,
            job_url=run.job_url,
            passed_at=run.mended_at if kind == "blip" else run.passed_at,
            detail=error.detail,
        )
        for run in runs
        if (kind := kinds.get(run.key))
        for error in run.errors
    ]


def as_evidence(run: RunFailure, env_id: str) -> list[Evidence]:
    """A failure that a person or the policy takes on trust. A branch's counts as an echo."""
    return evidence_of([run], {run.key: "blip" if run.default_branch else "echo"}, env_id)


def _alike_neighbours(run: RunFailure, outright: Outright, most: int) -> int:
    """How many runs in a row, before and after it, failed as it did. It counts up to `most`."""
    count, own = 0, run.position.runs
    for step in -1, 1:
        number = own + step
        while count < most and number in outright and _share_a_signature(run, outright[number]):
            count, number = count + 1, number + step
    return count


def _share_a_signature(one: RunFailure, other: RunFailure) -> bool:
    first = one.errors[0].signature == other.errors[0].signature
    return first or not one.signatures.isdisjoint(other.signatures)
