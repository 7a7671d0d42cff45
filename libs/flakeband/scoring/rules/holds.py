"""What a person's hold covers: the failures that they could see, and those that are alike."""

from flakeband.events import Evidence, FailurePattern, Order
from flakeband.scoring.assessment import Assessment
from flakeband.scoring.rules.evidence import as_evidence
from flakeband.scoring.rules.patterns import ways_of_failing

MAX_HOLDS = 16
HELD_FAILURES = 8


def held_failures(
    holds: list[Order], kept: tuple[Evidence, ...], found: Assessment
) -> tuple[Evidence, ...]:
    """For each held signature, the failures from before the order. Once chosen, they stay.

    Where there are none, as in a hold of release 1, the default branch's next two stand in.
    """
    given_at = {signature: hold.at for hold in holds for signature in hold.signatures}
    kept = tuple([item for item in kept if item.signature in given_at])
    for signature in sorted(given_at.keys() - {item.signature for item in kept}):
        alike = [
            item
            for name, env in found.failing.items()
            for run in env.failures
            for item in as_evidence(run, name)
            if item.signature == signature and item.detail
        ]
        alike.sort(key=lambda item: item.at)
        later = [item for item in alike if item.default_branch]
        earlier = [item for item in alike if item.at <= given_at[signature]]
        # A branch's failure may be its own bug, so it is held only if there is no other.
        seen = [item for item in earlier if item.default_branch] or earlier
        seen = seen or (later if later[1:] else [])
        kept += tuple(seen[-HELD_FAILURES:])
    return kept


def hold_patterns(held: tuple[Evidence, ...], found: Assessment) -> list[FailurePattern]:
    """Later evidence can show that a value differs, but adds no other way of failing."""
    patterns = []
    for signature in sorted({item.signature for item in held}):
        own = [item for item in held if item.signature == signature]
        jobs = {item.job_id for item in own}
        later = [
            item
            for item in found.findings.evidence
            if item.signature == signature and item.job_id not in jobs
        ]
        ways = ways_of_failing(own + later, lambda items: items[0] in own)  # noqa: B023
        patterns += [pattern for pattern, _ in ways if pattern]
    return patterns
