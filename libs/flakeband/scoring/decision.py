"""The third stage of scoring: from an assessment and the last status to the next status."""

from msgspec.structs import replace

from flakeband.events import Cause, Command, Order
from flakeband.events.cards import InheritedDeadline
from flakeband.policy import Policy
from flakeband.scoring.assessment import Assessment
from flakeband.scoring.budget import budget
from flakeband.scoring.rules import quarantine, release
from flakeband.scoring.rules.bands import band
from flakeband.scoring.rules.holds import MAX_HOLDS, held_failures
from flakeband.scoring.state import TestState
from flakeband.scoring.status import Status


def decide(
    found: Assessment, test: TestState, policy: Policy, at: int, command: Command | None = None
) -> Status:
    """`test` has the last status, and is left as it is."""
    status = replace(test.status)
    if command:
        _obey(status, command, found, policy)
    if status.grounds:
        _review_quarantine(status, found, test, policy)
    else:
        _review_probation(status, found, policy)
        _consider_quarantine(status, found, test, policy)
    if status.manual or status.held_failures:
        just_held = command.signatures if command and command.action == "hold" else ()
        status.held_failures = held_failures(status.holds, status.held_failures, found, just_held)
    if status.kept_evidence is not None:
        _keep_excuses(status, found)
    if status.diagnoses or found.diagnoses:
        status.diagnoses = _as_first_seen(found.diagnoses, status.diagnoses)
    status.score = found.score
    # A score that only jitters as the window slides has not moved.
    if abs(found.score - status.settled_score) > policy.score.hysteresis:
        status.settled_score, status.score_since = found.score, at
    status.band, status.rule = band(found, status, policy.score)
    if status.band != test.status.band:
        status.band_since = at
        if status.quarantined and status.quarantined_since is None:
            status.quarantined_since = at
        elif test.status.quarantined and not status.quarantined:
            status.quarantined_since = status.claim = status.inherited_deadline = None
    return status


def _review_quarantine(status: Status, found: Assessment, test: TestState, policy: Policy) -> None:
    status.goals = release.after_new_flakes(status.goals, found, policy)
    if release.goals_met(found, status.goals):
        _release(status, found, "clean_streak", found.history.newest_at)
    elif policy.tests and policy.for_test(test.test_id).never_quarantine:
        # A rule of the policy says nothing about the test, so its evidence stays fresh.
        _release(status, found, "never_quarantine", status.released_at)


def _review_probation(status: Status, found: Assessment, policy: Policy) -> None:
    if status.probation:
        since = status.released_at or 0
        status.goals = release.after_new_flakes(status.goals, found, policy, since)
        if release.goals_met(found, status.goals):
            status.probation, status.goals = False, {}


def _consider_quarantine(
    status: Status, found: Assessment, test: TestState, policy: Policy
) -> None:
    if status.ordered("release"):
        return
    grounds = quarantine.grounds(
        found, status, budget(policy.budget.green, test.suite_size), policy
    )
    if grounds and not policy.for_test(test.test_id).never_quarantine:
        status.grounds, status.probation = grounds, False
        _forget_verdict(status)
        status.kept_evidence = ()
        status.goals = (
            release.after_new_flakes({}, found, policy)
            if grounds.rule == "evidence"
            else release.starting_now(found, 0, policy)
        )


def _forget_verdict(status: Status) -> None:
    """A new quarantine needs a new verdict. But a test that should leave the suite still should."""
    if status.verdict and status.verdict.verdict != "retire":
        status.verdict = None


def _release(status: Status, found: Assessment, rule: str, at: int | None) -> None:
    status.released_after = release.furthest_behind(found.history, status.goals)[0]
    status.grounds, status.released_by, status.released_at = None, rule, at
    if not status.probation:
        status.goals = {}


def _keep_excuses(status: Status, found: Assessment) -> None:
    excused, kept = found.findings.excused, found.findings.backing
    if kept is not status.kept_evidence and kept != status.kept_evidence:
        summaries = status.kept_summaries | found.history.summaries
        status.kept_evidence = kept
        status.kept_summaries = {e.signature: summaries.get(e.signature, "") for e in excused}


def _as_first_seen(now: list[Cause], before: tuple[Cause, ...]) -> tuple[Cause, ...]:
    """A long break keeps its first commit, also once the history has forgotten that run."""
    known = {(cause.kind, cause.env_id, cause.after): cause for cause in before}
    return tuple(
        min(cause, known.get((cause.kind, cause.env_id, cause.after), cause), key=_since)
        for cause in now
    )


def _since(cause: Cause) -> int:
    return cause.since or 0


def _set_holds(status: Status, holds: list[Order]) -> None:
    status.manual, status.earlier_holds = (holds[-1] if holds else None), tuple(holds[:-1])


def _obey(status: Status, command: Command, found: Assessment, policy: Policy) -> None:
    order = Order(
        command_id=command.command_id,
        action=command.action,
        actor=command.actor,
        at=command.at,
        reason=command.reason,
        signatures=tuple(command.signatures),
        expires_at=command.expires_at,
        verdict=command.verdict,
        root_cause=command.root_cause,
    )
    match command.action:
        case "hold":
            if not status.quarantined:
                _forget_verdict(status)
            # To give one's own hold again changes its reason and its end.
            same = order.actor, order.signatures
            others = [hold for hold in status.holds if (hold.actor, hold.signatures) != same]
            _set_holds(status, [*others, order][-MAX_HOLDS:])
        case "release":
            status.manual, status.earlier_holds = order, ()
            _release(status, found, "manual_release", found.history.newest_at or command.at)
        case "expire":
            orders = status.holds or ([status.manual] if status.manual else [])
            _set_holds(status, [each for each in orders if each.expiry_id != command.command_id])
            if orders and not status.manual:
                status.released_by = "hold_expired"
        case "adopt" if command.expires_at:
            passed = command.expires_at <= command.at
            status.inherited_deadline = InheritedDeadline(command.expires_at, passed)
        case "claim":
            status.claim = order
        case "verdict":
            status.verdict = order
            if command.verdict == "fixed":
                # A run that began before the verdict had the old code, whenever it is published.
                _release(status, found, "verdict_fixed", max(command.at, found.history.newest_at))
                status.manual, status.earlier_holds, status.probation = None, (), True
                status.goals = release.starting_now(found, command.at, policy)
        case "recheck" if status.grounds:
            status.goals = release.reconsidered(status.goals, found, policy)
