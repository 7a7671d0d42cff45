"""The gate's rule: which failures block, which are excused, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from flakeband.changes import NO_CHANGE, Change
from flakeband.events import Attempt, Evidence, Excuse, QuarantineEntry, QuarantineList, WornOut
from flakeband.events.terms import (
    ANY_SIGNATURE,
    DEFAULT_BRANCH,
    DEFAULT_ENV,
    EVERY_BRANCH,
    UNKNOWN_SIGNATURE,
)
from flakeband.policy import Policy, fits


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


class _Finding(NamedTuple):
    excused: bool
    rule: str
    why: str
    evidence: Sequence[Evidence] = ()


def decide(
    attempts: Sequence[Attempt], listing: QuarantineList, change: Change = NO_CHANGE
) -> Ruling:
    """Judge every failure: a run with a failed attempt and no pass."""
    entries = {entry.test_id: entry for entry in listing.entries}
    policy, ruling = listing.policy, Ruling()
    enforced = policy.mode in ("quarantine", "block")
    for run in failures(attempts).values():
        entry = entries.get(run[0].test_id)
        # A retry that fails in a new way is news, so every attempt needs its excuse.
        findings = [(_judge(attempt, entry, policy, change), attempt) for attempt in run]
        finding, attempt = min(reversed(findings), key=lambda pair: pair[0].excused)
        doubt = None if attempt.default_branch else change.doubt_about(attempt.test_id)
        if finding.excused and doubt:
            why = f"quarantined, but this change may edit the test: {doubt}"
            finding = _Finding(False, "change_unknown", why)
        decision = Decision(
            test_id=attempt.test_id,
            env_id=attempt.env_id,
            signature=attempt.signature or UNKNOWN_SIGNATURE,
            rule=finding.rule,
            why=finding.why,
            evidence=list(finding.evidence),
            would_excuse=finding.excused and not enforced,
        )
        (ruling.excused if finding.excused and enforced else ruling.blocking).append(decision)
    if policy.mode == "block" and not (attempts and attempts[0].default_branch):
        already = {decision.test_id for decision in ruling.blocking}
        ruling.blocking += [
            _unclaimed(entry)
            for entry in listing.entries
            if entry.test_id not in already and _holds_up(entry, policy, change)
        ]
    return ruling


def failures(attempts: Sequence[Attempt]) -> dict[tuple[str, str, str, str | None], list[Attempt]]:
    """The attempts of each run that has no pass, by test, job, environment and report."""
    runs: dict[tuple[str, str, str, str | None], list[Attempt]] = {}
    for a in attempts:
        if a.status == "fail":
            runs.setdefault((a.test_id, a.job_id, a.env_id, a.report_digest), []).append(a)
    if any(run[0].run_attempts > 1 for run in runs.values()):
        for a in attempts:
            if a.run_attempts > 1 and a.status == "pass":
                runs.pop((a.test_id, a.job_id, a.env_id, a.report_digest), None)
    return runs


def _judge(
    attempt: Attempt, entry: QuarantineEntry | None, policy: Policy, change: Change
) -> _Finding:
    if attempt.incident:
        why = f"part of an incident: {attempt.shared_error} tests failed with this error"
        return _Finding(False, "incident", why)
    if entry is None or not entry.quarantined:
        return _not_quarantined(attempt, entry)
    if policy.tests and policy.for_test(attempt.test_id).never_quarantine:
        return _Finding(False, "never_quarantine", "the policy says never to excuse this test")
    if file := change.edited_test_file(attempt.test_id, attempt.test_file, entry.test_file):
        return _Finding(False, "own_file", f"quarantined, but this change touches {file}")
    signature = attempt.signature or UNKNOWN_SIGNATURE
    order = entry.manual
    if order and order.action == "hold" and {signature, ANY_SIGNATURE} & set(order.signatures):
        return _Finding(True, "manual_hold", f"quarantined by {order.actor}: {order.reason}")
    if entry.causes:
        return _Finding(False, entry.causes[0].kind, f"quarantined, but {entry.causes[0].detail}")
    excuse = next((excuse for excuse in entry.excuses if excuse.signature == signature), None)
    if excuse is None:
        return _Finding(False, "new_signature", "quarantined, but not known to flake in this way")
    return _use(excuse, attempt)


def _not_quarantined(attempt: Attempt, entry: QuarantineEntry | None) -> _Finding:
    if entry and entry.causes:
        return _Finding(False, entry.causes[0].kind, entry.causes[0].detail)
    if attempt.board_flagged:
        why = f"ran on {attempt.hardware_id}, which is flagged as bad; run it on another board"
        return _Finding(False, "bad_board", why)
    return _Finding(False, "not_quarantined", entry.why if entry else "not quarantined")


def _use(excuse: Excuse, attempt: Attempt) -> _Finding:
    branch = DEFAULT_BRANCH
    if not attempt.default_branch:
        branch = attempt.branch or attempt.change_id or attempt.job_id
    if branch in excuse.rests_on or attempt.commit_sha in excuse.rests_on:
        why = "quarantined, but only on evidence from this very branch or commit"
        return _Finding(False, "own_evidence", why, excuse.evidence)
    if EVERY_BRANCH in excuse.worn_out_on:
        why = "quarantined, but it now fails this way on every branch, too often for noise"
        return _Finding(False, "repeated", why)
    if branch in excuse.worn_out_on or WornOut(branch, attempt.env_id) in excuse.worn_out_in:
        why = "quarantined, but this branch has failed this way too often for noise"
        return _Finding(False, "repeated", why)
    return _Finding(True, "known_flake", f"a known flake: {excuse.why}", excuse.evidence)


def _holds_up(entry: QuarantineEntry, policy: Policy, change: Change) -> bool:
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
