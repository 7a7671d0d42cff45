"""The gate's ruling on a job: which failures block, which are excused, and why."""

from collections.abc import Sequence

from msgspec import Struct

from flakeband.changes import NO_CHANGE, Change
from flakeband.events import Attempt, Evidence, QuarantineEntry, QuarantineList
from flakeband.events.terms import (
    ANY_SIGNATURE,
    DEFAULT_ENV,
    UNKNOWN_SIGNATURE,
)
from flakeband.policy import Policy, fits
from flakeband.quarantine.gate_rules import Failure, judge


class Decision(Struct, kw_only=True):
    test_id: str
    env_id: str
    signature: str
    rule: str
    why: str
    evidence: list[Evidence] = []
    # It blocks only because the policy's mode excuses nothing yet.
    would_excuse: bool = False


class Ruling(Struct):
    blocking: list[Decision] = []
    excused: list[Decision] = []


def decide(
    attempts: Sequence[Attempt], listing: QuarantineList, change: Change = NO_CHANGE
) -> Ruling:
    """Judge every failure: a run with a failed attempt and no pass."""
    entries = {entry.test_id: entry for entry in listing.entries}
    policy, ruling = listing.policy, Ruling()
    enforced = policy.enforced
    for run in failures(attempts).values():
        entry = entries.get(run[0].test_id) or _unlisted(run[0])
        # A retry that fails in a new way is news, so every attempt needs its excuse.
        ids = frozenset(attempt.attempt_id for attempt in run)
        judged = [(judge(Failure(a, entry, policy, change, ids)), a) for a in _telling(run)]
        judgement, attempt = min(reversed(judged), key=lambda pair: pair[0].excused)
        decision = Decision(
            test_id=attempt.test_id,
            env_id=attempt.env_id,
            signature=attempt.signature or UNKNOWN_SIGNATURE,
            rule=judgement.rule,
            why=judgement.why,
            evidence=list(judgement.evidence),
            would_excuse=judgement.excused and not enforced,
        )
        (ruling.excused if judgement.excused and enforced else ruling.blocking).append(decision)
    if policy.mode == "block" and not (attempts and attempts[0].default_branch):
        already = {decision.test_id for decision in ruling.blocking}
        ruling.blocking += [
            _unclaimed(entry)
            for entry in listing.entries
            if entry.test_id not in already and unclaimed_red(entry, policy, change)
        ]
    return ruling


def failures(attempts: Sequence[Attempt]) -> dict[tuple[str, str, str, str | None], list[Attempt]]:
    """The attempts of each run that has no pass, by test, job, environment and report."""
    runs: dict[tuple[str, str, str, str | None], list[Attempt]] = {}
    for a in attempts:
        if a.status == "fail" and not a.uncounted:
            runs.setdefault((a.test_id, a.job_id, a.env_id, a.report_digest), []).append(a)
    if any(run[0].run_attempts > 1 for run in runs.values()):
        for a in attempts:
            if a.run_attempts > 1 and a.status == "pass" and not a.uncounted:
                runs.pop((a.test_id, a.job_id, a.env_id, a.report_digest), None)
    return runs


def _unlisted(attempt: Attempt) -> QuarantineEntry:
    return QuarantineEntry(
        project=attempt.project,
        test_id=attempt.test_id,
        sequence=0,
        at=0,
        band="green",
        why="it is not a known flake, so this failure counts as real",
    )


def _telling(run: list[Attempt]) -> list[Attempt]:
    """Some reporters keep only one attempt's text. It speaks for those that share its signature."""
    told = {a.signature for a in run if a.error_message or a.stack_trace}
    return [a for a in run if a.error_message or a.stack_trace or a.signature not in told]


def unclaimed_red(entry: QuarantineEntry, policy: Policy, change: Change) -> bool:
    if entry.band != "red" or entry.claim or entry.verdict:
        return False
    if policy.gate.red_blocks == "all" or change.edited_test_file(entry.test_id, entry.test_file):
        return True
    owners = set((entry.owner or "").split())
    paths = [path for owner in policy.owners if owner.name in owners for path in owner.paths]
    return not owners.isdisjoint(change.owners) or any(
        fits(file, f"{path}*" if path.endswith("/") else path)
        for file in change.files
        for path in paths
    )


def _unclaimed(entry: QuarantineEntry) -> Decision:
    return Decision(
        test_id=entry.test_id,
        env_id=DEFAULT_ENV,
        signature=ANY_SIGNATURE,
        rule="unclaimed_red",
        why="a red test that nobody has claimed; `flakeband claim` lifts this block",
    )
