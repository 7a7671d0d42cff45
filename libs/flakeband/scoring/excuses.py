"""The limits of each excuse, worked out for the gate, which sees nothing but the list."""

from msgspec.structs import replace

from flakeband.events import Evidence, Excuse
from flakeband.events.terms import DEFAULT_BRANCH, UNKNOWN_SIGNATURE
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
    worn_out = _worn_out(card, counted, weighing, policy)
    return [
        replace(
            excuse,
            why=_why(excuse),
            rests_on=sorted(pillars | _pillars_of_excuse(excuse.evidence)),
            worn_out_on=sorted(worn_out.get(excuse.signature, ())),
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


def _worn_out(
    card: Card, counted: list[Run], weighing: Weighing, policy: Policy
) -> dict[str, set[str]]:
    """For each signature, the branches on which one more such failure would be too many."""
    chance = max(weighing.failure_chance, 1e-6)
    failing: dict[int, list[Run]] = {}
    for run in counted:
        if run.branch in failing or (run.branch and PASS not in run.outcomes):
            failing.setdefault(run.branch, []).append(run)
    worn: dict[str, set[str]] = {}
    for runs in failing.values():
        recent = runs[-BRANCH_RUNS:]
        faults = [run.fault for run in recent if run.fault and PASS not in run.outcomes]
        for signature in {signature for fault in faults for signature in fault.signatures}:
            times = 1 + sum(signature in fault.signatures for fault in faults)
            # Two in a row happen on some branch every day, so they must be ten times as unlikely.
            limit = policy.gate.repeat_chance / (10 if times == 2 else 1)
            if binomial_tail(times, len(recent) + 1, chance) < limit:
                worn.setdefault(signature, set()).add(faults[0].branch or "?")
    for runs in by_environment(card, counted).values():
        streak = failing_streak(runs)
        times = len(streak) + 1
        if times >= policy.broken.runs and chance**times < policy.broken.chance:
            for signature in {s for run in streak if run.fault for s in run.fault.signatures}:
                worn.setdefault(signature, set()).add(DEFAULT_BRANCH)
    return worn
