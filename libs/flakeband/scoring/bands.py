"""Quarantine, release, and the band that follows from them."""

from math import floor, log

from flakeband.events import Evidence, Rate
from flakeband.events.terms import Band
from flakeband.policy import Policy, ReleasePolicy
from flakeband.scoring.budget import budget
from flakeband.scoring.card import Card, Weighing
from flakeband.scoring.figures import instability
from flakeband.scoring.statistics import ONE_SIDED_95, rate, wilson


def release_streak(noise: float, policy: ReleasePolicy) -> int:
    """The shortest clean streak that a test still this flaky would hardly ever have."""
    if noise >= 1:
        return policy.min_streak
    if noise <= 0:
        return policy.max_streak
    needed = floor(log(policy.chance) / log(1 - noise)) + 1
    return min(max(needed, policy.min_streak), policy.max_streak)


def noise(card: Card) -> Rate:
    weighing = card.weighing or Weighing()
    return rate(weighing.noise_hits, weighing.noise_runs, ONE_SIDED_95)


def fresh_evidence(card: Card) -> list[Evidence]:
    """What has come since the last release. Older evidence backs it, but starts nothing."""
    if card.weighing is None:
        return []
    if card.released_at is None:
        return card.weighing.evidence
    return [item for item in card.weighing.evidence if item.at > card.released_at]


def decide_hold(card: Card, at: int, policy: Policy) -> None:
    """Hold or release the test by the rules."""
    if card.held:
        # A failure that has just come in is not yet known for noise, so the next pass decides.
        if card.clean_streak >= (card.release_streak or 0) and not card.runs[-1].fault:
            release(card, at, "clean_streak")
        elif policy.tests and policy.for_test(card.test_id).never_quarantine:
            release(card, at, "never_quarantine")
        return
    if card.probation and card.clean_streak >= (card.release_streak or 0):
        card.probation = False
    if card.weighing is None or (card.manual and card.manual.action == "release"):
        return
    why = _grounds(card, card.weighing, policy)
    if why and not policy.for_test(card.test_id).never_quarantine:
        card.held, card.held_why, card.probation, card.verdict = True, why, False, None
        if policy.quarantine_on != "evidence":
            card.clean_streak = 0
        set_release_streak(card, policy)


def set_release_streak(card: Card, policy: Policy) -> None:
    """By the rate as of the last flake: the streak itself must not lower the rate."""
    weighing = card.weighing or Weighing()
    hits, runs = weighing.noise_hits, weighing.noise_runs - card.clean_streak
    if not hits:
        hits, runs = card.faults, len(card.runs)
    runs = max(runs, min(card.counted_runs, policy.score.window), 1)
    # The runs are counted from one flake to another, so one of the two was certain to be there.
    card.release_streak = release_streak((hits - 1) / runs, policy.release)


def release(card: Card, at: int, rule: str) -> None:
    card.held, card.held_why, card.rule = False, "", rule
    # A rule of the policy says nothing about the test, so its evidence stays fresh.
    if rule != "never_quarantine":
        card.released_at = card.runs[-1].at if card.runs else at


def _grounds(card: Card, weighing: Weighing, policy: Policy) -> str:
    if policy.quarantine_on != "evidence":
        return _grounds_without_evidence(card, policy)
    if not weighing.enough or not weighing.excuses:
        return ""
    if any(cause.kind == "drift" for cause in weighing.causes):
        return ""
    excused = {excuse.signature for excuse in weighing.excuses}
    fresh = fresh_evidence(card)
    if not any(item.kind != "echo" and item.signature in excused for item in fresh):
        return ""
    allowed = budget(policy.budget.green, card.suite_size)
    measured = noise(card)
    if measured.low <= allowed:
        return ""
    return (
        f"{weighing.enough}, when its noise was {measured.hits} of {measured.runs} runs: at least "
        f"{measured.low:.1%}, against a budget of {allowed:.3%}"
    )


def _grounds_without_evidence(card: Card, policy: Policy) -> str:
    last = card.runs[-1] if card.runs else None
    if last is None or last.fault is None or last.at <= (card.released_at or -1):
        return ""
    if policy.quarantine_on == "score":
        limit = policy.score.quarantine
        return f"a score of {card.score:g}, from {limit:g} up" if card.score >= limit else ""
    figure, limit = instability(card.counted()), policy.score.quarantine_instability
    return f"an instability of {figure:g}, over {limit:g}" if figure > limit else ""


def band(card: Card, policy: Policy) -> tuple[Band, str]:
    """The band, and the name of the rule that gives it."""
    limits = policy.score
    by_hand = card.manual is not None and card.manual.action == "hold"
    if card.held or by_hand:
        slack = limits.hysteresis if card.band == "red" else 0
        if card.score > round(limits.red - slack, 6):
            return "red", "high_score"
        if card.weighing and (
            wilson(card.weighing.noise_hits, card.weighing.noise_runs, ONE_SIDED_95)[0]
            >= limits.red_noise - slack
        ):
            return "red", "high_noise"
        return "orange", policy.quarantine_on if card.held else "manual_hold"
    if fresh_evidence(card):
        return "yellow", "some_evidence"
    slack = limits.hysteresis if card.band != "green" else 0
    if card.score >= round(limits.yellow - slack, 6):
        return "yellow", "rising_score"
    return "green", "stable"
