"""A test's state in plain words, for the terminal and the page alike."""

from msgspec.structs import asdict, replace

from flakeband.api.answers import Run, TestDetail
from flakeband.api.words import count, moment
from flakeband.events import QuarantineEntry, Scorecard
from flakeband.events.terms import ANY_SIGNATURE, DAY, UNKNOWN_SIGNATURE
from flakeband.policy import Policy
from flakeband.scoring.budget import derivation
from flakeband.scoring.statistics import rate
from flakeband_services.gateway.queries import cards, runs
from flakeband_services.gateway.scope import Paging, Scope

RECENT_RUNS = 128


def detail(scope: Scope, card: Scorecard) -> TestDetail:
    ids, policy = cards.all_ids(card), scope.policy
    entry = scope.platform.latest.entry(scope.project, card.test_id)
    recent = runs.runs(scope, ids, Paging(RECENT_RUNS))
    tally = runs.tally(scope, ids)
    return TestDetail(
        **asdict(_brought_up_to_date(card, recent, policy)),
        attempts=tally.attempts,
        tally=tally,
        recent_runs=recent,
        deadline=entry.deadline if entry else None,
        escalated=bool(entry and entry.escalated),
        excused=excused_signatures(card, policy),
        gate=at_the_gate(card, policy),
        outlook=outlook(card, policy),
        next_step=next_step(card, entry),
        derivation=derivation(policy.budget.green, max(card.suite_size, 1)),
        score_weights={
            "failure_rate": policy.score.failure_rate_weight,
            "entropy": policy.score.entropy_weight,
            "environment_gap": policy.score.environment_weight,
            "trend": policy.score.trend_weight,
        },
    )


def _brought_up_to_date(card: Scorecard, recent: list[Run], policy: Policy) -> Scorecard:
    """A sound test's card is written only now and then, so its runs come from history."""
    card = replace(card, strip="".join(run.mark for run in reversed(recent)))
    if recent and not card.strip.strip(".") and not card.flake_rate.hits:
        card.at = max(card.at, recent[0].started_at)
        since = card.at - policy.evidence.days * DAY
        on_default = [run.default_branch for run in recent if run.started_at >= since]
        # The card may have counted more runs than were asked of history.
        if len(on_default) < RECENT_RUNS or card.flake_rate.runs < RECENT_RUNS:
            card.flake_rate = rate(0, len(on_default))
            card.default_flake_rate = rate(0, sum(on_default))
        card.clean_streak = max(card.clean_streak, len(recent))
    return card


def _held_by_hand(card: Scorecard) -> tuple[str, ...]:
    return card.manual.signatures if card.manual and card.manual.action == "hold" else ()


def _too_steady(card: Scorecard) -> bool:
    return any(cause.kind in ("broken", "drift") for cause in card.causes)


def excused_signatures(card: Scorecard, policy: Policy) -> list[str]:
    if not card.quarantined or policy.mode in ("observe", "retry"):
        return []
    by_hand = set(_held_by_hand(card))
    if ANY_SIGNATURE in by_hand:
        by_hand |= {each.signature for each in card.signatures}
    return sorted(by_hand.union(e.signature for e in card.excuses if not _too_steady(card)))


def at_the_gate(card: Scorecard, policy: Policy) -> str:
    if not card.quarantined:
        return "Every failure blocks."
    if policy.mode in ("observe", "retry"):
        return f"Every failure blocks: the project is in mode {policy.mode}, which excuses none."
    excused = set(excused_signatures(card, policy))
    if ANY_SIGNATURE in excused:
        return "Any failure is excused, a real one too: it is held by hand for every signature."
    if not excused and _too_steady(card):
        return "Its failures block although it is quarantined: they are too steady to be noise."
    if not excused:
        return "Every failure still blocks: no one way of failing has enough evidence yet."
    if excused == {UNKNOWN_SIGNATURE}:
        return "Failures with no text are excused, which is no better than a mute by name."
    ways = "its known way" if len(excused) == 1 else f"one of its {len(excused)} known ways"
    return f"A failure in {ways} is excused. Any other blocks."


def outlook(card: Scorecard, policy: Policy) -> str:
    """What would release it; or, for a test that is not held, what would change that."""
    if card.renamed_to:
        return f"It was renamed, and lives on as {card.renamed_to}."
    if card.manual and card.manual.expires_at:
        done = "held" if card.manual.action == "hold" else "released"
        return (
            f"{card.manual.actor} {done} it by hand until {moment(card.manual.expires_at)}. "
            "After that the rules decide again."
        )
    if card.quarantined and card.release_streak:
        left = max(card.release_streak - card.clean_streak, 0)
        return (
            f"{count(left, 'more clean run')} in a row would release it: it has "
            f"{card.clean_streak} of {card.release_streak}. Time alone and skips release nothing."
        )
    if card.quarantined:
        return f"It is released once its {policy.quarantine_on} no longer calls for quarantine."
    if policy.for_test(card.test_id).never_quarantine:
        return "The policy says that it is never quarantined."
    if card.band == "green" and not card.score:
        return ""
    return _way_in(policy)


def _way_in(policy: Policy) -> str:
    if policy.quarantine_on == "score":
        return f"It would be quarantined at a score of {policy.score.quarantine}."
    if policy.quarantine_on == "instability":
        return (
            f"It would be quarantined at an instability over {policy.score.quarantine_instability}."
        )
    if policy.quarantine_on == "flake_rate":
        return "It would be quarantined at a flake rate over the budget on the default branch."
    needs = policy.evidence
    return (
        f"Quarantine takes a pass and a fail on the same code from {needs.witnesses} independent "
        f"witnesses ({needs.thin_witnesses} under {needs.thin_runs} runs) or {needs.blips} blips "
        "on the default branch, and noise surely over budget."
    )


def next_step(card: Scorecard, entry: QuarantineEntry | None) -> str:
    who = card.claim.actor if card.claim else card.owner or "Someone (it has no owner)"
    if any(cause.kind == "broken" for cause in card.causes):
        return f"{who} should treat this as a regression."
    if any(cause.kind == "drift" for cause in card.causes):
        return f"{who} should compare the two versions."
    if card.status == "retired":
        return f"{who} should remove it from the suite."
    if not card.quarantined or card.verdict:
        return ""
    task = "give a verdict" if card.claim else "claim it and give a verdict"
    if entry and entry.escalated:
        return f"{who} should {task}. The deadline has passed, and it has been escalated."
    by = f" by {moment(entry.deadline)}" if entry and entry.deadline else ""
    return f"{who} should {task}{by}."
