"""The gate's ruling, once reruns have had their say."""

from collections.abc import Sequence

from flakeband.events import Attempt
from flakeband.events.terms import UNKNOWN_SIGNATURE
from flakeband.policy import Policy
from flakeband.quarantine.gate import Decision, Ruling
from flakeband.reruns.model import STRESS_RULE, Settlement


def with_reruns(
    ruling: Ruling, settlements: Sequence[Settlement], attempts: Sequence[Attempt], policy: Policy
) -> Ruling:
    """`ruling` is that on the job's own command. `attempts` include the reruns."""
    settled = {each.test_id: each for each in settlements if each.excused is not None}
    enforced = policy.enforced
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
    return merged
