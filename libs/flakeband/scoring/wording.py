"""Why a test is in its band, in words."""

from flakeband.policy import Policy
from flakeband.scoring.bands import fresh_evidence, noise
from flakeband.scoring.budget import budget
from flakeband.scoring.card import Card
from flakeband.scoring.weighing import standard_for


def why(card: Card, policy: Policy) -> str:
    evidence = "evidence of flakiness"
    if card.released_at is not None:
        evidence += " since its release"
    if card.quarantined:
        text = _why_quarantined(card, policy)
    elif card.rule == "some_evidence":
        text = f"has flaked, but is not quarantined: {_what_is_missing(card, policy)}"
    elif card.band == "yellow":
        text = f"recent failures give it a score of {card.score:g}, with no {evidence}"
    elif card.renamed_to:
        text = f"renamed to {card.renamed_to}"
    elif card.score:
        text = f"a low score of {card.score:g}, and no {evidence}"
    else:
        text = f"no recent failure, and no new {evidence}"
    if card.probation and not card.quarantined:
        text = f"on probation since it was declared fixed; {text}"
    causes = card.weighing.causes if card.weighing else []
    return "; ".join([*(cause.detail for cause in causes), text])


def why_released(card: Card, rule: str) -> str:
    order = card.verdict if rule == "verdict_fixed" else card.manual
    by = f" by {order.actor}: {order.reason}".removesuffix(": ") if order else ""
    return {
        "clean_streak": f"released after {card.clean_streak} clean runs in a row",
        "never_quarantine": "released, since the policy says never to quarantine it",
        "verdict_fixed": f"released on probation, declared fixed{by}",
        "manual_release": f"released{by}",
        "hold_expired": "released, since the manual hold ran out",
        "renamed": f"renamed to {card.renamed_to}",
    }.get(rule, "released")


def _why_quarantined(card: Card, policy: Policy) -> str:
    if card.held or card.manual is None:
        text = f"quarantined on {card.held_why}"
    else:
        text = f"quarantined by {card.manual.actor}: {card.manual.reason}"
    if card.rule == "high_score":
        return f"{text}; now red for its score of {card.score:g}"
    if card.rule == "high_noise":
        return f"{text}; now red, since its noise has surely reached {policy.score.red_noise:.0%}"
    return text


def _what_is_missing(card: Card, policy: Policy) -> str:
    assert card.weighing is not None
    standard = standard_for(card, policy)
    evidence = fresh_evidence(card)
    if policy.for_test(card.test_id).never_quarantine:
        return "the policy says never to quarantine it"
    if card.manual:
        return f"{card.manual.actor} released it by hand"
    if policy.quarantine_on != "evidence":
        return f"the policy goes by {policy.quarantine_on}"
    if any(cause.kind == "drift" for cause in card.weighing.causes):
        return "its failures came with a new version"
    if card.weighing.enough:
        if noise(card).low <= budget(policy.budget.green, card.suite_size):
            return "its noise is not surely over the budget"
        return "it has not yet failed twice in one way"
    if not any(item.default_branch for item in evidence):
        return "it has not flaked on the default branch"
    if standard.several_boards and len({item.hardware_id for item in evidence}) == 1:
        return "all its evidence comes from one board"
    if standard.thin:
        return (
            f"with under {policy.evidence.thin_runs} runs, that takes "
            f"{policy.evidence.thin_witnesses} independent proofs"
        )
    return (
        f"that takes {policy.evidence.witnesses} independent proofs "
        f"or {policy.evidence.blips} blips"
    )
