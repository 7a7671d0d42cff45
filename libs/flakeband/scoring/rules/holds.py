"""What a person's hold covers: the failure that they were shown, and those that are alike."""

from collections.abc import Collection

from msgspec.structs import replace

from flakeband.events import Evidence, FailurePattern, Order
from flakeband.scoring.assessment import Assessment
from flakeband.scoring.rules.evidence import as_evidence
from flakeband.scoring.rules.patterns import ways_of_failing

MAX_HOLDS = 16
HELD_FAILURES = 8


def held_failures(
    holds: list[Order], kept: tuple[Evidence, ...], found: Assessment, just_held: Collection[str]
) -> tuple[Evidence, ...]:
    """For each held signature, the failure that was shown for it. Once chosen, it stays.

    That is the default branch's latest before the order, and else any branch's. With none, as in
    a hold of release 1, the default branch's second after the order stands in. It is marked as a
    blip, and the default branch's other failures as echoes: they can only show a value differing.
    """
    given_at = {signature: hold.at for hold in holds for signature in hold.signatures}
    kept = tuple([item for item in kept if item.signature in given_at])
    settled = {item.signature for item in kept}.difference(just_held)
    for signature in sorted(given_at.keys() - settled):
        alike = [
            item
            for name, env in found.failing.items()
            for run in env.failures
            for item in as_evidence(run, name)
            if item.signature == signature and item.detail
        ]
        alike.sort(key=lambda item: item.at)
        on_default = [item for item in alike if item.default_branch]
        earlier = [item for item in alike if item.at <= given_at[signature]]
        seen = [item for item in earlier if item.default_branch] or earlier[-1:]
        if seen := seen or (on_default if on_default[1:] else []):
            *others, shown = seen[-HELD_FAILURES:]
            before = [item for item in kept if item.signature == signature and item.kind == "blip"]
            chosen = dict.fromkeys([*before, replace(shown, kind="blip")])
            jobs = {item.job_id for item in chosen}
            kept = (
                *(item for item in kept if item.signature != signature),
                *list(chosen)[-HELD_FAILURES:],
                *(replace(item, kind="echo") for item in others if item.job_id not in jobs),
            )
    return kept


def hold_patterns(held: tuple[Evidence, ...], found: Assessment) -> list[FailurePattern]:
    """Other evidence can show that a value differs, but adds no other way of failing."""
    patterns = []
    for signature in sorted({item.signature for item in held}):
        own = [item for item in held if item.signature == signature]
        shown = {item for item in own if item.kind == "blip"}
        jobs = {item.job_id for item in own}
        later = [
            item
            for item in found.findings.evidence
            if item.signature == signature and item.job_id not in jobs and item.kind != "echo"
        ]
        ways = ways_of_failing(own + later, shown.intersection)
        patterns += [pattern for pattern, _ in ways if pattern]
    return patterns
