"""What is known of a failure before any rerun: whether it may have one, and if it is familiar."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from flakeband.changes import change_names
from flakeband.events import Attempt, LastFailure, QuarantineEntry, QuarantineList
from flakeband.policy import Policy
from flakeband.quarantine.gate import Decision, decide
from flakeband.reruns.model import Suspect

# These tools report a fault that they saw. A run in which they see none disproves nothing.
_DETECTED = re.compile(
    r"WARNING: DATA RACE|race detected during execution of test|fatal error: concurrent map"
    r"|\b(?:(?:HW)?Address|Thread|Memory|Leak|UndefinedBehavior)Sanitizer\b"
    r"|:\d+:\d+: runtime error: "
)


def withheld_consent(test_id: str, tier: str | None, policy: Policy) -> str | None:
    """Why this test may not run again, if it may not."""
    retryable = policy.for_test(test_id).retryable
    if retryable is False:
        return "the policy says retryable = false"
    if tier == "target_hw" and not retryable:
        return "on target_hw, the policy must say retryable = true"
    return None


def detected_fault(failures: Iterable[Attempt]) -> bool:
    """Whether any of them holds a race detector's or a sanitizer's report."""
    return any(_DETECTED.search(f"{a.error_message}\n{a.stack_trace}") for a in failures)


def never_rerun(suspect: Suspect) -> str | None:
    """Why no rerun could change what the gate says of this failure."""
    first, entry, policy = suspect.first, suspect.entry, suspect.policy
    if any(attempt.incident for attempt in suspect.run):
        return "it is part of an incident"
    if policy.for_test(first.test_id).never_quarantine:
        return "the policy says never to excuse it"
    if as_known_flake(suspect, suspect.run).rule == "manual_hold":
        return "a person's hold stands"
    if entry and any(cause.kind == "broken" for cause in entry.causes):
        return "it is broken on the default branch"
    if detected_fault(suspect.run):
        return "a data race or a sanitizer's report is a fault, even if the next run passes"
    return withheld_consent(first.test_id, first.env_tier, policy)


def as_known_flake(
    suspect: Suspect, failures: Sequence[Attempt], *, outlasting: bool = False
) -> Decision:
    """What the gate would say if the test were quarantined for each way in which it has flaked.

    So a failure is matched, and an excuse limited, by the gate's own rule. With `outlasting`,
    only the flakes that can last a whole job count.
    """
    first = suspect.first
    entry = suspect.entry or QuarantineEntry(
        project=first.project, test_id=first.test_id, sequence=0, at=0, band="green"
    )
    entry, own = as_if_quarantined(entry), _names(first)
    if outlasting:
        entry.excuses = entry.reruns.outlasting if entry.reruns else []
    entry.excuses = [excuse for excuse in entry.excuses if own.isdisjoint(excuse.rests_on)]
    policy = replace(suspect.policy, mode="quarantine")
    listing = QuarantineList(project=first.project, policy=policy, entries=[entry])
    ruling = decide(failures, listing, suspect.change)
    return (ruling.blocking or ruling.excused)[0]


def as_if_quarantined(entry: QuarantineEntry) -> QuarantineEntry:
    flakes = entry.reruns.flakes if entry.reruns else []
    covered = {flake.signature for flake in flakes}
    others = [excuse for excuse in entry.excuses if excuse.signature not in covered]
    manual = entry.manual if entry.quarantined else None
    return replace(entry, quarantined=True, excuses=flakes + others, manual=manual)


def same_in_last_job(suspect: Suspect) -> LastFailure | None:
    """The same first failure in this branch's last job, unless the test's rate explains it."""
    first, facts = suspect.first, suspect.entry and suspect.entry.reruns
    for last in facts.last_failures if facts else ():
        same = (last.signature, last.env_id) == (first.signature, first.env_id)
        if same and not _names(first).isdisjoint(last.names):
            return last
    return None


def _names(attempt: Attempt) -> set[str]:
    return change_names(attempt.default_branch, attempt.branch, attempt.change_id)
