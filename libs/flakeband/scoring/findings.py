"""What a test's remembered failures show: evidence, excuses, noise and breaks.

This is the costly part of an assessment. Most passes leave its `Facts` as they were, and then an
assessment can take the findings of the one before.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from flakeband.events import Cause, Evidence, FailurePattern
from flakeband.policy import BrokenPolicy
from flakeband.scoring.history.runs import RunFailure
from flakeband.scoring.rules import diagnoses, witnesses
from flakeband.scoring.rules.evidence import (
    Failures,
    Kinds,
    Streak,
    as_evidence,
    default_streaks,
    evidence_kinds,
    evidence_of,
    final_streak,
    in_view_of_breaks,
)
from flakeband.scoring.rules.noise import Noise, failure_chance, noise, noise_rate, pooled
from flakeband.scoring.rules.patterns import ways_of_failing
from flakeband.scoring.rules.witnesses import Standard

MAX_EXCUSES = 16
# An excuse carries this much evidence along, to show it after the history has forgotten it.
EXCUSE_EVIDENCE = 4


class Facts(Struct, frozen=True, gc=False):
    environments: tuple[Failures, ...]
    # Evidence that stands behind an excuse, and that the history no longer has.
    kept: tuple[Evidence, ...]
    standard: Standard
    broken: BrokenPolicy
    # A default-branch failure is excused with no evidence.
    trusting: bool


class Excused(Struct, frozen=True, gc=False):
    """A way of failing that is the test's own flakiness."""

    signature: str
    pattern: FailurePattern | None
    # The strongest, oldest first; none if the policy asks for none.
    evidence: list[Evidence]
    witnesses: int


# By signature: its evidence, and the ways of failing that this excuses.
Proven = dict[str, tuple[list[Evidence], list[Excused]]]


class Findings(Struct, frozen=True, gc=False):
    facts: Facts
    evidence: list[Evidence]
    excused: list[Excused]
    noise: dict[str, Noise]
    # Breaks that no pass has ended yet.
    breaks: list[Cause]
    # The time of the newest evidence, and of the newest proof or blip that is excused; or -1.
    newest_evidence_at: int
    newest_excused_at: int
    # Set where the bench's clock is what mostly fails it.
    time_sync: Cause | None
    # All the evidence that `excused` shows.
    backing: tuple[Evidence, ...]
    # The `fewest_runs` by which its long streaks were judged; None if it has no such streak.
    judged_by: int | None
    # Kept for the next findings, in which most signatures have the same evidence.
    proven: Proven

    def hold_for(self, facts: Facts, fewest_runs: int) -> bool:
        return facts == self.facts and self.judged_by in (None, fewest_runs)


class _Known(Struct, frozen=True, gc=False):
    """What is known of the test's flakiness, with some streaks taken for breaks."""

    evidence: list[Evidence]
    proven: Proven
    # The proven ways, and any that the policy takes on trust.
    excused: list[Excused]
    noise: dict[str, Noise]


def findings_of(facts: Facts, fewest_runs: int, earlier: Findings | None) -> Findings:
    """A rate is taken over `fewest_runs` at least. `earlier` saves work and changes nothing."""
    if earlier and earlier.hold_for(facts, fewest_runs):
        return earlier
    if not (facts.environments or facts.kept):
        return _with_no_failure(facts)
    return _findings(facts, fewest_runs, earlier.proven if earlier else {})


@lru_cache(maxsize=256)  # most tests have never failed, and share these
def _with_no_failure(facts: Facts) -> Findings:
    return _findings(facts, 0, {})


def _findings(facts: Facts, fewest_runs: int, earlier: Proven) -> Findings:
    """A long streak is judged by what is known without it, and counts if it is no break."""
    streaks = {env.env_id: default_streaks(env.runs) for env in facts.environments}
    suspects = [
        (name, streak)
        for name, found in streaks.items()
        for streak in found
        if len(streak) >= facts.broken.runs
    ]
    kinds: Kinds = {}
    for env in facts.environments:
        kinds |= evidence_kinds(env, streaks[env.env_id], facts.standard.policy)
    time_sync = diagnoses.time_sync([run for env in facts.environments for run in env.runs])
    known = _without(suspects, facts, streaks, kinds, earlier)
    breaks = _breaks(suspects, facts, known, fewest_runs, bool(time_sync)) if suspects else suspects
    if breaks != suspects:
        known = _without(breaks, facts, streaks, kinds, known.proven)
    evidence, excused = known.evidence, known.excused
    signatures = {each.signature for each in excused}
    firm = [item.at for item in evidence if item.kind != "echo" and item.signature in signatures]
    return Findings(
        facts=facts,
        evidence=evidence,
        excused=excused,
        noise=known.noise,
        breaks=[
            diagnoses.broken_since(streak[0], name)
            for name, streak in breaks
            if streak[-1].mended_at is None
        ],
        newest_evidence_at=max([item.at for item in evidence], default=-1),
        newest_excused_at=max(firm, default=-1),
        time_sync=time_sync,
        backing=tuple([item for each in excused for item in each.evidence]),
        judged_by=fewest_runs if suspects else None,
        proven=known.proven,
    )


def _breaks(
    suspects: list[tuple[str, Streak]],
    facts: Facts,
    known: _Known,
    fewest_runs: int,
    wrong_clock: bool,
) -> list[tuple[str, Streak]]:
    ends = {env.env_id: env.runs[-1].position for env in facts.environments}
    rates = {n: noise_rate(found, ends[n], fewest_runs) for n, found in known.noise.items()}
    overall = pooled(rates.values())
    familiar = {item.signature for item in known.evidence} | {e.signature for e in known.excused}
    breaks = []
    for name, streak in suspects:
        chance = failure_chance(rates.get(name), ends[name].runs, overall)
        is_the_clock = wrong_clock and all(diagnoses.SYNC in run.outcomes for run in streak)
        if not is_the_clock and (part := diagnoses.broken(streak, chance, familiar, facts.broken)):
            breaks.append((name, part))
    return breaks


def _without(
    breaks: list[tuple[str, Streak]],
    facts: Facts,
    streaks: dict[str, list[Streak]],
    kinds: Kinds,
    earlier: Proven,
) -> _Known:
    in_breaks = [run for _, streak in breaks for run in streak]
    kinds = in_view_of_breaks(kinds, in_breaks)
    evidence = _evidence(facts, kinds)
    proven = _proven([*facts.kept, *evidence], earlier)
    excused = [each for _, ways in proven.values() for each in ways][-MAX_EXCUSES:]
    broken = {run.key for run in in_breaks if run.key not in kinds}
    explained = broken.union(*[env.explained for env in facts.environments])
    if facts.trusting:
        excused = _with_default_failures(excused, facts, explained)
    signatures = {each.signature for each in excused}
    counted = kinds
    if facts.standard.thin:
        counted = {key: kind for key, kind in kinds.items() if kind == "proof"}
    found = {}
    for env in facts.environments:
        left_out = explained | {run.key for run in _failing_now(env, streaks[env.env_id])}
        if own := noise(env, counted, signatures, left_out):
            found[env.env_id] = own
    return _Known(evidence, proven, excused, found)


def _evidence(facts: Facts, kinds: Kinds) -> list[Evidence]:
    evidence: list[Evidence] = []
    for env in facts.environments:
        evidence += evidence_of(env.runs[env.expired :], kinds, env.env_id)
    return witnesses.admitted(evidence, facts.standard)


def _failing_now(env: Failures, streaks: list[Streak]) -> list[RunFailure]:
    """Failures that no pass has followed yet. They may be the start of a break."""
    on_default = streaks[-1] if streaks and streaks[-1][-1].mended_at is None else []
    return on_default + final_streak(env)


def by_signature(evidence: Iterable[Evidence]) -> Iterable[list[Evidence]]:
    groups: dict[str, list[Evidence]] = {}
    for item in evidence:
        groups.setdefault(item.signature, []).append(item)
    return groups.values()


def _proven(evidence: Sequence[Evidence], earlier: Proven) -> Proven:
    proven: Proven = {}
    for alike in by_signature(evidence):
        known = earlier.get(signature := alike[0].signature)
        proven[signature] = known if known and known[0] == alike else (alike, _excused(alike))
    return proven


def _excused(alike: Sequence[Evidence]) -> list[Excused]:
    return [
        Excused(items[0].signature, pattern, _shown(items), len(set(map(witnesses.witness, items))))
        for pattern, items in ways_of_failing(alike)
    ]


def _shown(evidence: list[Evidence]) -> list[Evidence]:
    """The strongest items, and with them some that show a value differing, if any do."""
    best = witnesses.strongest(evidence, EXCUSE_EVIDENCE)
    values = [item.detail.values if item.detail else () for item in best]
    if len(set(values)) == len(values) or not any(map(any, values)):
        return best
    usual = max(values, key=values.count)
    others = [item for item in evidence if item.detail and item.detail.values != usual]
    more = [item for item in witnesses.strongest(others, 2) if item not in best]
    return sorted(best + more, key=attrgetter("at"))


def _with_default_failures(
    excused: list[Excused], facts: Facts, explained: set[bytes]
) -> list[Excused]:
    """A policy that goes by a figure has no evidence to ask for, and takes what it has seen."""
    seen = [
        item
        for env in facts.environments
        for run in env.runs[env.expired :]
        if run.default_branch and run.key not in explained
        for item in as_evidence(run, env.env_id)
    ]
    proven = [(each.signature, each.pattern) for each in excused]
    trusted = [
        Excused(items[0].signature, pattern, [], 0)
        for alike in by_signature(seen)
        for pattern, items in ways_of_failing(alike, bool)
        if (items[0].signature, pattern) not in proven
    ]
    return [*trusted, *excused][-MAX_EXCUSES:]
