"""What changed between two runs."""

from collections.abc import Iterator
from statistics import fmean

from msgspec import Struct

from flakeband.sidecar.gate.summary import inert
from flakeband_skills.results import CaseResult, Sample

# The kinds of failure that are about a tool call have one of these in their name.
_OF_TOOLS = ("tool", "param", "arguments")


class Figures(Struct):
    pass_rate: float
    latency_ms: float
    tokens: float
    tool_call_failure_rate: float


class Comparison(Struct, kw_only=True):
    """Of one skill, over the cases that have an answer in both runs."""

    skill: str
    cases: int
    # Each with why it now fails.
    regressed: dict[str, list[str]]
    fixed: list[str]
    # Not in both runs, or the provider gave no answer in one.
    added: list[str]
    missing: list[str]
    unanswered: list[str]
    base: Figures | None
    candidate: Figures | None
    blocks: bool


def compare(base: list[CaseResult], candidate: list[CaseResult], limit: float) -> list[Comparison]:
    comparisons = []
    for skill in dict.fromkeys(case.skill for case in candidate):
        old, new = ({c.id: c for c in run if c.skill == skill} for run in (base, candidate))
        both = [case for case in new if case in old]
        unanswered = [c for c in both if "ENV_ERR" in (old[c].fail_reason, new[c].fail_reason)]
        both = [case for case in both if case not in unanswered]
        flipped = [c for c in both if (old[c].status == "fail") != (new[c].status == "fail")]
        regressed = {case: new[case].reasons for case in flipped if new[case].status == "fail"}
        comparison = Comparison(
            skill=skill,
            cases=len(both),
            regressed=regressed,
            fixed=[case for case in flipped if case not in regressed],
            added=[case for case in new if case not in old],
            missing=[case for case in old if case not in new],
            unanswered=unanswered,
            base=_figures([old[case] for case in both]),
            candidate=_figures([new[case] for case in both]),
            blocks=bool(regressed) and len(regressed) / len(both) > limit,
        )
        comparisons.append(comparison)
    return comparisons


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    verdict = "BLOCKS" if comparison.blocks else "ok" if comparison.cases else "not compared"
    flips = f"{len(comparison.regressed)} of {comparison.cases} cases went from pass to fail"
    yield f"{verdict}: {inert(comparison.skill)}: {flips}"
    if (old := comparison.base) and (new := comparison.candidate):
        yield f"  pass rate          {old.pass_rate:.1%} -> {new.pass_rate:.1%}"
        yield f"  latency            {old.latency_ms:,.0f} ms -> {new.latency_ms:,.0f} ms"
        yield f"  tokens             {old.tokens:,.0f} -> {new.tokens:,.0f}"
        rates = f"{old.tool_call_failure_rate:.1%} -> {new.tool_call_failure_rate:.1%}"
        yield f"  tool-call failures {rates}"
    for case, reasons in comparison.regressed.items():
        yield f"  now fails:  {inert(case)}"
        yield from (f"    why: {inert(reason)}" for reason in reasons[:3])
    others = {
        "now passes:": comparison.fixed,
        "new:       ": comparison.added,
        "not run:   ": comparison.missing,
        "no answer: ": comparison.unanswered,
    }
    for label, cases in others.items():
        yield from (f"  {label} {inert(case)}" for case in cases)


def _figures(cases: list[CaseResult]) -> Figures | None:
    """Every case weighs the same, however often it was sampled."""
    if not cases:
        return None
    return Figures(
        fmean(case.status != "fail" for case in cases),
        fmean(case.latency_ms for case in cases),
        fmean(case.tokens for case in cases),
        fmean(fmean(map(_failed_a_call, case.samples)) for case in cases),
    )


def _failed_a_call(sample: Sample) -> bool:
    return any(word in failure.kind for failure in sample.failures for word in _OF_TOOLS)
