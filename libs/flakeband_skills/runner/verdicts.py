"""From a case's samples to its result."""

from collections import Counter
from statistics import fmean

import msgspec

from flakeband.events.terms import Reason
from flakeband_skills.declarations.plans import Plan, Skill
from flakeband_skills.results import WORST_FIRST, CaseResult, Sample, Snapshot, SourceName, majority
from flakeband_skills.runner.secrets import without_key

_MOCK = "mock: this proves the wiring only, and says nothing of the model"


def result_of(
    skill: Skill, plan: Plan, source: SourceName, phrasings: list[list[Sample]]
) -> CaseResult:
    samples = [sample for own in phrasings for sample in own]
    statuses = [majority(own) for own in phrasings]
    reasons = [_reason(own) for own in phrasings if majority(own) == "fail"]
    over_cost, warnings = _cost(skill, plan, samples)
    if not (plan.post_hook or any(step.expected for step in plan.scripts[0])):
        warnings.append("this case expects nothing, so any whole reply passes")
    result = CaseResult(
        id=plan.case.id,
        status=min(statuses, key=WORST_FIRST.index),
        skill=skill.name,
        source=source,
        fail_reason=min(reasons, key=lambda reason: reason == "ENV_ERR", default=None),
        reasons=[line for own in phrasings for line in _explained(own, len(phrasings) > 1)],
        warnings=[*warnings, _MOCK] if source == "mock" else warnings,
        over_cost=over_cost,
        description=plan.case.description,
        tags=plan.case.tags,
        file=plan.path.as_posix(),
        phrasings=statuses,
        latency_ms=round(fmean(sample.latency_ms for sample in samples), 1),
        tokens=round(fmean(sample.tokens for sample in samples)),
        samples=samples,
        snapshot=snapshot_of(skill),
    )
    return msgspec.json.decode(without_key(msgspec.json.encode(result).decode()), type=CaseResult)


def snapshot_of(skill: Skill) -> Snapshot:
    file = skill.file
    prompt = without_key(file.system_prompt)
    return Snapshot(file.model, skill.data_version, prompt, skill.tools, file.temperature)


def _reason(samples: list[Sample]) -> Reason:
    """ENV_ERR where the answers that did come would not have lost the vote."""
    wrong = [sample.reason for sample in samples if sample.reason and sample.reason != "ENV_ERR"]
    return wrong[0] if 2 * len(wrong) >= len(samples) else "ENV_ERR"


def _explained(samples: list[Sample], several: bool) -> list[str]:
    prefix = f"phrasing {samples[0].phrasing}: " if several else ""
    counts = Counter(str(failure) for sample in samples for failure in sample.failures)
    return [
        prefix + text + (f" ({count} of {len(samples)} samples)" if samples[1:] else "")
        for text, count in counts.items()
    ]


def _cost(skill: Skill, plan: Plan, samples: list[Sample]) -> tuple[bool, list[str]]:
    limit, price = plan.case.cost_warning or skill.file.cost_warning, skill.file.price
    if not limit:
        return False, []
    if price:
        cost = max(s.input_tokens * price.input + s.output_tokens * price.output for s in samples)
        cost, spent = cost / 1e6, f"cost {cost / 1e6:.4g}"
    elif limit < 1:
        return False, [f"cost_warning {limit:g} reads as money, so the skill needs a `price`"]
    else:
        cost = max(sample.tokens for sample in samples)
        spent = f"used {cost:,} tokens"
    over = cost > limit
    return over, [f"a sample {spent}, over the cost_warning of {limit:g}"] if over else []
