"""The gate's decisions on one job, sorted by the cause of each failure."""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from flakeband.events import Attempt, Cluster, Job, QuarantineList
from flakeband.failures.job_limits import kind_of
from flakeband.failures.signature import headline
from flakeband.quarantine.gate import Decision, Ruling


class Judged(Struct):
    decision: Decision
    blocks: bool
    # One line, as the test wrote it.
    error: str


class Group(Struct):
    # None for what has no cause to share: an unclaimed red test, or one of very many errors.
    cause: Cluster | None
    members: list[Judged]

    @property
    def blocks(self) -> bool:
        return any(member.blocks for member in self.members)


def by_cause(
    attempts: Sequence[Attempt], job: Job, ruling: Ruling, listing: QuarantineList
) -> list[Group]:
    """The most urgent cause first, and within each what blocks first."""
    if not (ruling.blocking or ruling.excused):
        return []
    from flakeband.triage.causes import grouped  # a job that passes starts faster without it

    groups = []
    homes: dict[tuple[str, str], Group] = {}
    for cause, members in grouped(job, listing.policy, corrections=listing.corrections):
        groups.append(group := Group(cause, []))
        failures = (member.failure for member in members)
        homes |= {(f.test_id, f.env_id): group for f in failures if not f.passed_on_retry}
    groups.append(rest := Group(None, []))
    failed = {
        (a.test_id, a.signature or ""): a
        for a in attempts
        if a.status == "fail" and not a.uncounted
    }
    kinds: dict[Hashable, Group] = {}
    if any(failure.unlisted for failure in job.failures):
        kinds = {_kind(a): homes[run] for a in failed.values() if (run := _run(a)) in homes}
    for decisions, blocks in ((ruling.blocking, True), (ruling.excused, False)):
        for decision in decisions:
            attempt = failed.get((decision.test_id, decision.signature))
            home = homes.get(_run(decision))
            if home is None and attempt and kinds:
                home = kinds.get(_kind(attempt))
            (home or rest).members.append(Judged(decision, blocks, _error(attempt)))
    return [group for group in groups if group.members]


def _run(of: Attempt | Decision) -> tuple[str, str]:
    return of.test_id, of.env_id


def _kind(attempt: Attempt) -> Hashable:
    return kind_of(attempt.signature or "", attempt.error_message, attempt.stack_trace)


def _error(attempt: Attempt | None) -> str:
    if attempt is None:
        return ""
    first_line = (attempt.error_message or "").strip().partition("\n")[0]
    return first_line or headline(attempt.error_message, attempt.stack_trace)
