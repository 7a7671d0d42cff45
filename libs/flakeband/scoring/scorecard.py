"""A card as others see it."""

from typing import Literal

from msgspec.structs import replace

from flakeband.events import Cause, Excuse, Scorecard, ScoreParts, SignatureCount
from flakeband.policy import Policy
from flakeband.scoring import causes, figures
from flakeband.scoring.bands import fresh_evidence, noise
from flakeband.scoring.budget import budget
from flakeband.scoring.card import Card, Run
from flakeband.scoring.excuses import standing_excuses
from flakeband.scoring.score import entropy, pool_rates, score_parts, window
from flakeband.scoring.weighing import strongest
from flakeband.scoring.wording import why

SHOWN_EVIDENCE = 8
SHOWN_SIGNATURES = 16


def standing(card: Card, policy: Policy) -> Scorecard:
    """A scorecard with what gates need, and none of the figures."""
    return Scorecard(
        project=card.project,
        test_id=card.test_id,
        sequence=card.sequence,
        at=card.runs[-1].at if card.runs else card.band_since,
        band=card.band,
        quarantined=card.quarantined,
        quarantined_since=card.quarantined_since,
        why=why(card, policy),
        excuses=standing_excuses(card, policy),
        causes=list(card.weighing.causes) if card.weighing else [],
        manual=card.manual,
        claim=card.claim,
        verdict=card.verdict,
        owner=owner(card, policy),
        test_file=card.test_file,
    )


def scorecard(card: Card, policy: Policy) -> Scorecard:
    counted = card.counted()
    flake_rate, default_flake_rate = figures.flake_rates(card, counted, policy.evidence.days)
    shown = replace(
        standing(card, policy),
        band_since=card.band_since,
        status=_status(card),
        rule=card.rule,
        score=card.score,
        score_since=card.score_since,
        flake_rate=flake_rate,
        default_flake_rate=default_flake_rate,
        budget=budget(policy.budget.green, card.suite_size),
        suite_size=card.suite_size,
        strip=figures.strip(card),
        clean_streak=card.clean_streak,
        release_streak=card.release_streak if card.held or card.probation else None,
        pools=figures.pools(card, counted),
        former_ids=list(card.former_ids),
        renamed_to=card.renamed_to,
        policy_version=card.policy_version,
        backfill=card.backfill,
    )
    if card.weighing is not None:
        _add_failures(shown, card, counted, policy)
    return shown


def owner(card: Card, policy: Policy) -> str | None:
    """The bench's owner where the bench's clock is the trouble; else the policy's or the code's."""
    if card.faults and (policy.benches or policy.routing.operations):
        counted = card.counted()
        if causes.time_sync(counted):
            last = [run for run in counted if causes.SYNC in run.outcomes][-1]
            if bench_owner := policy.bench_owner(card.places[last.place].board):
                return bench_owner
    return (policy.tests and policy.for_test(card.test_id).owner) or card.owner


def rounded_parts(card: Card, policy: Policy) -> ScoreParts:
    parts = score_parts(card, window(card, policy.score), policy.score)
    return ScoreParts(*(round(getattr(parts, name), 4) for name in parts.__struct_fields__))


def _add_failures(shown: Scorecard, card: Card, counted: list[Run], policy: Policy) -> None:
    assert card.weighing is not None
    outcomes = "".join(letters for _, letters in window(card, policy.score))
    half = len(outcomes) // 2
    tiers = pool_rates(((card.places[r.place].tier, r.outcomes) for r in counted), policy.score)
    if {"target_hw", "ci_runner"} <= tiers.keys():
        shown.tier_gap = round(tiers["target_hw"] - tiers["ci_runner"], 4)
    shown.score_parts = rounded_parts(card, policy)
    shown.entropy_trend = round(entropy(outcomes[half:]) - entropy(outcomes[:half]), 4)
    shown.flake_rate_measurable = (
        not card.faults or shown.flake_rate.hits > 0 or any(run.attempts > 1 for run in counted)
    )
    shown.noise = noise(card)
    shown.instability = figures.instability(counted)
    backing = [item for excuse in shown.excuses for item in excuse.evidence]
    shown.evidence = strongest(backing + card.weighing.evidence, SHOWN_EVIDENCE)
    shown.signatures = _signatures(card, counted, shown.excuses)
    advice: list[Cause | None] = [causes.environment_bound(shown.pools), causes.time_sync(counted)]
    shown.causes += filter(None, advice)


def _signatures(card: Card, counted: list[Run], excuses: list[Excuse]) -> list[SignatureCount]:
    excused = {excuse.signature for excuse in excuses}
    times: dict[str, list[int]] = {}
    for run in counted:
        for signature in run.fault.signatures if run.fault else ():
            times.setdefault(signature, []).append(run.at)
    commonest = sorted(times, key=lambda signature: -len(times[signature]))[:SHOWN_SIGNATURES]
    return [
        SignatureCount(
            signature=signature,
            summary=card.summaries.get(signature, ""),
            runs=len(times[signature]),
            last_at=times[signature][-1],
            excused=signature in excused,
        )
        for signature in commonest
    ]


def _status(
    card: Card,
) -> Literal["stable", "failing", "flaky", "quarantined", "probation", "retired"]:
    if card.verdict and card.verdict.verdict == "retire":
        return "retired"
    if card.quarantined:
        return "quarantined"
    if card.probation:
        return "probation"
    if card.weighing and card.weighing.causes:
        return "failing"
    if fresh_evidence(card):
        return "flaky"
    return "failing" if card.runs and card.runs[-1].fault else "stable"
