"""The limits of each excuse, worked out for the gate, which sees nothing but the list."""

from itertools import takewhile

from msgspec.structs import replace

from flakeband.events import Evidence, Excuse
from flakeband.events.terms import DEFAULT_BRANCH, EVERY_BRANCH, UNKNOWN_SIGNATURE
from flakeband.policy import Policy
from flakeband.scoring import witnesses
from flakeband.scoring.card import PASS, Card, Run, Weighing
from flakeband.scoring.causes import by_environment, failing_streak
from flakeband.scoring.statistics import binomial_tail
from flakeband.scoring.weighing import standard_for

BRANCH_RUNS = 20
# With this much evidence, no one branch or commit can be what a quarantine rests on.
PLENTY = 12


def standing_excuses(card: Card, policy: Policy) -> list[Excuse]:
    weighing = card.weighing
    if weighing is None or not card.held:
        return []
    counted = card.counted()
    pillars = _pillars_of_quarantine(card, weighing, policy)
    return [
        replace(
            excuse,
            why=_why(excuse),
            rests_on=sorted(pillars | _pillars_of_excuse(excuse.evidence)),
            worn_out_on=_worn_out_on(excuse.signature, counted, card, policy),
        )
        for excuse in weighing.excuses
    ]


def _why(excuse: Excuse) -> str:
    if excuse.signature != UNKNOWN_SIGNATURE:
        return excuse.why
    return f"{excuse.why}; its failures have no text, so this is no better than a mute by name"


def _without(evidence: list[Evidence], source: str) -> list[Evidence]:
    return [item for item in evidence if witnesses.source(item) != source]


def _sources(evidence: list[Evidence]) -> set[str]:
    return {source for item in evidence if (source := witnesses.source(item))}


def _pillars_of_excuse(evidence: list[Evidence]) -> set[str]:
    return {s for s in _sources(evidence) if not witnesses.excuses(_without(evidence, s))}


def _pillars_of_quarantine(card: Card, weighing: Weighing, policy: Policy) -> set[str]:
    evidence = weighing.evidence
    if policy.quarantine_on != "evidence" or not weighing.enough:
        return set()
    if len({witnesses.witness(item) for item in evidence if item.default_branch}) >= PLENTY:
        return set()
    standard = standard_for(card, policy)
    return {
        source
        for source in _sources(evidence)
        if not witnesses.quarantines(_without(evidence, source), standard)
    }


def _worn_out_on(signature: str, counted: list[Run], card: Card, policy: Policy) -> list[str]:
    """The branches on which one more failure with this signature would be too many for noise."""
    chance = _failure_chance(signature, counted, card)
    worn = set()

    def alike(run: Run) -> bool:
        return (
            run.fault is not None and PASS not in run.outcomes and signature in run.fault.signatures
        )

    failing: dict[int, list[Run]] = {}
    for run in counted:
        if run.branch in failing or (run.branch and run.fault and alike(run)):
            failing.setdefault(run.branch, []).append(run)
    for runs in failing.values():
        recent = runs[-BRANCH_RUNS:]
        times = 1 + sum(map(alike, recent))
        # Two in a row happen on some branch every day, so they must be ten times as unlikely.
        limit = policy.gate.repeat_chance / (10 if times == 2 else 1)
        if runs[0].fault and times > 1 and binomial_tail(times, len(recent) + 1, chance) < limit:
            worn.add(runs[0].fault.branch or EVERY_BRANCH)

    def unlikely(streak: list[Run]) -> bool:
        times = len(streak) + 1
        return times >= policy.broken.runs and chance**times < policy.broken.chance

    for runs in by_environment(card, counted).values():
        if unlikely(list(takewhile(alike, failing_streak(runs)))):
            worn.add(DEFAULT_BRANCH)
        # A regression fails every branch that has it, and so shows sooner among them all.
        everywhere = list(takewhile(alike, reversed(runs)))
        if len({run.branch for run in everywhere}) > 1 and unlikely(everywhere):
            worn.add(EVERY_BRANCH)
    return sorted(worn)


def _failure_chance(signature: str, counted: list[Run], card: Card) -> float:
    """That noise fails a whole run in this way. It leans high while there is little to go by."""
    assert card.weighing is not None
    noise = [run.fault for run in counted if run.fault and run.fault.noise]
    share = (sum(signature in fault.signatures for fault in noise) + 3) / (len(noise) + 3)
    return max(card.weighing.failure_chance * share, 1e-6)
