"""When the rules quarantine a test: on evidence, or on a figure that the policy names."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flakeband.events import Evidence
from flakeband.events.terms import DAY
from flakeband.policy import Policy
from flakeband.scoring.assessment import Assessment
from flakeband.scoring.figures.rates import RANKED_RUNS, flake_rates, instability
from flakeband.scoring.rules.noise import NoiseRate
from flakeband.scoring.rules.witnesses import Standard, witness
from flakeband.scoring.statistics import ONE_SIDED_95, wilson
from flakeband.scoring.status import Grounds, Status


class Conditions(NamedTuple):
    """Quarantine on evidence takes all five."""

    enough_witnesses: bool
    seen_on_default_branch: bool
    seen_on_two_boards: bool
    flaked_in_an_excused_way: bool
    noise_over_budget: bool


def conditions(found: Assessment, status: Status, budget: float) -> Conditions:
    evidence, standard = found.findings.evidence, found.findings.facts.standard
    return Conditions(
        enough_witnesses(evidence, standard),
        seen_on_default_branch(evidence, standard),
        seen_on_two_boards(evidence, standard),
        flaked_in_an_excused_way(found, status),
        noise_over_budget(found.noise, budget),
    )


def enough_witnesses(evidence: Sequence[Evidence], standard: Standard) -> bool:
    """Each kind is enough alone at its own count, except echoes, of which two make a blip."""
    policy = standard.policy
    seen: dict[str, set[object]] = {"proof": set(), "blip": set(), "echo": set()}
    for item in evidence:
        seen[item.kind].add(witness(item))
    proofs, blips, echoes = len(seen["proof"]), len(seen["blip"]), len(seen["echo"] - seen["proof"])
    needed = policy.thin_witnesses if standard.thin else policy.witnesses
    weight = proofs / needed + (blips + echoes / 2) / policy.blips
    return weight >= 1 - 1e-9 and proofs + blips >= min(needed, policy.blips)


def seen_on_default_branch(evidence: Sequence[Evidence], standard: Standard) -> bool:
    """Or, for a rare flake, on branches too far apart to be one stack's own race."""
    if any(item.default_branch for item in evidence):
        return True
    proofs = [item for item in evidence if item.kind == "proof"]
    days, branches = {item.at // DAY for item in proofs}, {item.branch for item in proofs}
    return standard.seldom and min(len(days), len(branches)) >= standard.policy.branch_witnesses


def seen_on_two_boards(evidence: Sequence[Evidence], standard: Standard) -> bool:
    boards = {item.hardware_id for item in evidence if item.kind != "echo"}
    return not standard.several_boards or len(boards) != 1 or None in boards


def flaked_in_an_excused_way(found: Assessment, status: Status) -> bool:
    """Since its last release. Older evidence backs a quarantine, but starts none."""
    return status.is_fresh(found.findings.newest_excused_at)


def noise_over_budget(noise: NoiseRate, budget: float) -> bool:
    return wilson(noise.hits, noise.runs, ONE_SIDED_95)[0] > budget


def has_drifted(found: Assessment) -> bool:
    return any(cause.kind == "drift" for cause in found.diagnoses)


def on_evidence(found: Assessment, status: Status, budget: float, _: Policy) -> Grounds | None:
    if not flaked_in_an_excused_way(found, status) or has_drifted(found):
        return None
    if not all(conditions(found, status, budget)):
        return None
    hits, runs = found.noise.hits, found.noise.runs
    return Grounds("evidence", wilson(hits, runs, ONE_SIDED_95)[0], budget, hits, runs)


def on_score(found: Assessment, _: Status, _budget: float, policy: Policy) -> Grounds | None:
    limit = policy.score.quarantine
    return Grounds("score", found.score, limit) if found.score >= limit else None


def on_instability(found: Assessment, _: Status, _budget: float, policy: Policy) -> Grounds | None:
    figure, limit = instability(found.history), policy.score.quarantine_instability
    return Grounds("instability", figure, limit) if figure > limit else None


def on_flake_rate(found: Assessment, _: Status, budget: float, policy: Policy) -> Grounds | None:
    _everywhere, own = flake_rates(
        found.history, policy.evidence.days, bool(found.findings.time_sync)
    )
    over = own.runs >= RANKED_RUNS and own.rate > budget
    return Grounds("flake_rate", own.rate, budget, own.hits, own.runs) if over else None


# By the policy's `quarantine_on`.
QUARANTINE_ON: dict[str, Callable[[Assessment, Status, float, Policy], Grounds | None]] = {
    "evidence": on_evidence,
    "score": on_score,
    "instability": on_instability,
    "flake_rate": on_flake_rate,
}


def grounds(found: Assessment, status: Status, budget: float, policy: Policy) -> Grounds | None:
    """Whatever the policy goes by, the test must have failed since its last release."""
    if not any(status.is_fresh(env.failures[-1].at) for env in found.failing.values()):
        return None
    return QUARANTINE_ON[policy.quarantine_on](found, status, budget, policy)
