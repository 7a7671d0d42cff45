"""The gate's decisions on one job, sorted by the cause of each failure."""

from collections.abc import Sequence

from msgspec import Struct

from flakeband.events import Attempt, Cluster, Job
from flakeband.failures.signature import summary
from flakeband.policy import Policy
from flakeband.quarantine.gate import Decision, Ruling


class Judged(Struct):
    decision: Decision
    blocks: bool
    # One line, as the test wrote it.
    error: str


class Group(Struct):
    # None for what has no cause to share: an unclaimed red test, or a failure past the job's limit.
    cause: Cluster | None
    members: list[Judged]

    @property
    def blocks(self) -> bool:
        return any(member.blocks for member in self.members)


def by_cause(attempts: Sequence[Attempt], job: Job, ruling: Ruling, policy: Policy) -> list[Group]:
    """The most urgent cause first, and within each what blocks first."""
    if not (ruling.blocking or ruling.excused):
        return []
    from flakeband.triage.causes import grouped  # a job that passes starts faster without it

    groups = []
    homes: dict[tuple[str, str], Group] = {}
    for cause, failures in grouped(job, policy):
        groups.append(group := Group(cause, []))
        homes |= {(f.test_id, f.env_id): group for f in failures if not f.passed_on_retry}
    groups.append(rest := Group(None, []))
    failed = {
        (a.test_id, a.signature or ""): a
        for a in attempts
        if a.status == "fail" and not a.uncounted
    }
    for decisions, blocks in ((ruling.blocking, True), (ruling.excused, False)):
        for decision in decisions:
            error = _error(failed.get((decision.test_id, decision.signature)))
            home = homes.get((decision.test_id, decision.env_id), rest)
            home.members.append(Judged(decision, blocks, error))
    return [group for group in groups if group.members]


def _error(attempt: Attempt | None) -> str:
    if attempt is None:
        return ""
    first_line = (attempt.error_message or "").strip().partition("\n")[0]
    return first_line or summary(attempt.error_message, attempt.stack_trace)
