"""The gate's ruling, once reruns have had their say."""

from collections.abc import Sequence

from msgspec.structs import replace

from flakeband.changes import Change
from flakeband.events import Attempt, QuarantineList
from flakeband.events.terms import UNKNOWN_SIGNATURE
from flakeband.quarantine.gate import Decision, Ruling, decide
from flakeband.reruns.model import STRESS_RULE, Settlement


def with_reruns(
    ruling: Ruling,
    settlements: Sequence[Settlement],
    attempts: Sequence[Attempt],
    listing: QuarantineList,
    change: Change,
) -> Ruling:
    """`ruling` is that on the job's own command. `attempts` include the reruns."""
    settled = {each.test_id: each for each in settlements if each.excused is not None}
    enforced = listing.policy.enforced
    failed = {a.test_id: a for a in reversed(attempts) if a.status == "fail" and not a.uncounted}
    merged = Ruling(
        [decision for decision in ruling.blocking if decision.test_id not in settled],
        [decision for decision in ruling.excused if decision.test_id not in settled],
    )
    for test, settlement in settled.items():
        decision = Decision(
            test_id=test,
            env_id=failed[test].env_id,
            signature=failed[test].signature or UNKNOWN_SIGNATURE,
            rule=settlement.rule,
            why=settlement.why,
            evidence=settlement.evidence,
            would_excuse=bool(settlement.excused) and not enforced,
        )
        if settlement.excused and enforced:
            merged.excused.append(decision)
        elif enforced or settlement.rule != STRESS_RULE:  # that rule fails a job that passed
            merged.blocking.append(decision)
    # An unclaimed red test holds up a change even if it passes, so no rerun lifts that.
    held_up = decide([replace(attempts[0], status="pass")], listing, change).blocking
    blocking = {decision.test_id for decision in merged.blocking}
    merged.blocking += [decision for decision in held_up if decision.test_id not in blocking]
    return merged
