"""Which of a job's causes people are told of, and in what words."""

from collections.abc import Sequence

from flakeband.api.words import count
from flakeband.events import Cluster, Finding, Job
from flakeband.policy import Policy
from flakeband.triage.causes import Group, grouped
from flakeband.triage.labels import acted_on
from flakeband.triage.words import label_name, main_label, other_errors, sentence

MAX_ANNOUNCED = 20


def announcements(job: Job, groups: Sequence[Group], policy: Policy) -> list[Finding]:
    """One for each cause that is an incident or is new on the default branch."""
    told = [group for group in groups if _is_incident(group) or _is_news(group)]
    return [_finding(job, group, policy) for group in told[:MAX_ANNOUNCED]]


def incidents(job: Job, policy: Policy) -> list[Finding]:
    """As far as the job alone can tell."""
    if not any(failure.incident for failure in job.failures):
        return []
    return announcements(job, grouped(job, policy), policy)


def _is_incident(group: Group) -> bool:
    """A defect on a branch is for its author alone, who has the log, however many tests it hits."""
    cause = group.cause
    is_defect = acted_on(cause.labels) in (["REGRESSION"], ["NEW_BUG"]) and _has_text(cause)
    if is_defect and not cause.default_branch:
        return False
    return any(member.failure.incident for member in group.members)


def _has_text(cause: Cluster) -> bool:
    return bool(cause.error_message or cause.stack_trace)


def _is_news(group: Group) -> bool:
    """A branch's author sees the gate's summary, and a flake or a bad board has its own notice."""
    cause = group.cause
    return (
        cause.new
        and cause.default_branch
        and cause.blocking > 0
        and "FLAKY" not in acted_on(cause.labels)
        and "flagged_board" not in cause.facts
    )


def _finding(job: Job, group: Group, policy: Policy) -> Finding:
    cause, incident = group.cause, _is_incident(group)
    owners = [route.to for route in cause.routes]
    board = cause.boards[0] if incident and len(cause.boards) == 1 else None
    # With no text to go by, or nobody else to tell, it may well be the machine.
    if incident and not (owners and _has_text(cause)):
        owners += filter(None, [policy.bench_owner(board)])
    label = main_label(cause)
    return Finding(
        finding_id=f"cause/{cause.job_key}/{cause.cause_id}",
        project=cause.project,
        kind="incident" if incident else "new_cause",
        at=cause.at,
        summary=_summary(job, group),
        owners=list(dict.fromkeys(owners)),
        job_id=cause.job_id,
        job_url=cause.job_url,
        hardware_id=board,
        tests=cause.failures,
        backfill=cause.backfill,
        cause_id=cause.cause_id,
        label=label_name(label) if label else None,
        new=_is_news(group),
    )


def _summary(job: Job, group: Group) -> str:
    cause = group.cause
    tests = f"{cause.failures:,} of {count(job.runs, 'test')}"
    if cause.failures == 1:
        tests = cause.tests[0]
    # An older sidecar cuts its list of failures without counting the rest.
    elif sum(1 + failure.unlisted for failure in job.failures) < job.failed + job.flaky:
        tests = f"At least {tests}"
    where = f" on {cause.branch}" if cause.branch else ""
    where += f" at commit {cause.commit_sha[:7]}" if cause.commit_sha else ""
    parts = [f"{tests} failed{where}: {cause.summary.rstrip('.')}."]
    if label := main_label(cause):
        parts.append(sentence(f"{label_name(label)}: {label.evidence}"))
    if others := other_errors(cause, 1):
        parts.append(f"Also: {', and '.join(others)}.")
    if cause.jobs > 1:
        parts.append(f"It has been seen in {cause.jobs:,} jobs so far.")
    return " ".join(parts)
