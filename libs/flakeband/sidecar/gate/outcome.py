"""Decide whether a job may merge: the rules judge its failures, and this judges the rest."""

from collections.abc import Container, Sequence
from itertools import groupby

from msgspec import Struct

from flakeband.changes import Change
from flakeband.errors import FlakebandError
from flakeband.events import Attempt, Job, Result
from flakeband.events.terms import project_name
from flakeband.job_events import job_events
from flakeband.quarantine.gate import Decision, decide
from flakeband.runners.invocation import Invocation
from flakeband.sidecar.delivery.connection import FetchedList, ServerConnection
from flakeband.sidecar.gate.doubts import doubts_about
from flakeband.sidecar.gate.grouping import Group, by_cause
from flakeband.sidecar.intake import Inputs, Intake

_CHANGED_FILES_KEPT = 2_000


class Outcome(Struct, kw_only=True):
    project: str
    exit_code: int = 0
    blocking: list[Decision] = []
    excused: list[Decision] = []
    # The same decisions, by cause.
    groups: list[Group] = []
    # Why the job is not green, whatever its failures are.
    obstacles: list[str] = []
    warnings: list[str] = []
    mode: str = "quarantine"
    list_source: str = "none"
    jobs: list[tuple[list[Attempt], Job]] = []


def judge(
    inputs: Inputs,
    invocation: Invocation,
    intake: Intake,
    connection: ServerConnection,
    *,
    salt: str | None = None,
    outvoted: Container[str] = (),
) -> Outcome:
    """All the reports are judged as one job. An `outvoted` test fails in spite of a pass."""
    errors, jobs = list(inputs.errors), [intake.job(inputs.reports, salt)]
    for path in inputs.histories:
        try:
            lines = groupby(intake.history(path), lambda result: (result.project, result.job_id))
            jobs += [list(results) for _, results in lines]
        except FlakebandError as error:
            errors.append(str(error))

    outcome = Outcome(project=intake.context.project, warnings=list(inputs.notes))
    listings: dict[str, FetchedList] = {}
    for results in filter(None, jobs):
        project = outcome.project = project_name(results[0].project or outcome.project)
        if project not in listings:
            listings[project] = connection.listing(project)
        _judge_job(results, listings[project], intake, outcome, outvoted)

    outcome.groups.sort(key=lambda group: not group.blocks)
    faults = [fault for report in inputs.reports for fault in report.faults]
    outcome.obstacles = [*errors, *faults]
    if outcome.excused and not outcome.blocking:
        outcome.obstacles += doubts_about(
            invocation, inputs.reports, intake.context.checkout.folder
        )
    elif invocation.exit_code and not outcome.blocking and not outcome.obstacles:
        outcome.obstacles.append(f"the runner exited {invocation.exit_code}, but no test failed")
    outcome.obstacles = [intake.redact(text) for text in dict.fromkeys(outcome.obstacles)]
    outcome.warnings = list(dict.fromkeys(outcome.warnings))
    if outcome.blocking or outcome.obstacles:
        outcome.exit_code = invocation.exit_code or (FlakebandError.exit_code if errors else 1)
    for _, job in outcome.jobs:
        job.runner_exit, job.blocked = invocation.exit_code, outcome.exit_code != 0
    return outcome


def _judge_job(
    results: Sequence[Result],
    listing: FetchedList,
    intake: Intake,
    outcome: Outcome,
    outvoted: Container[str],
) -> None:
    attempts, job = job_events(results, listing.content)
    changed = intake.context.changed_files(listing.content.policy.default_branch)
    owners = {owner for file in changed or () for owner in intake.ownership.owners(file)}
    judged = [a for a in attempts if a.status == "fail" or a.test_id not in outvoted]
    ruling = decide(judged, listing.content, Change(frozenset(changed or ()), frozenset(owners)))

    excused = {(decision.test_id, decision.env_id) for decision in ruling.excused}
    excused -= {(decision.test_id, decision.env_id) for decision in ruling.blocking}
    for failure in job.failures:
        failure.excused = (failure.test_id, failure.env_id) in excused
    job.changed_files = (changed or [])[:_CHANGED_FILES_KEPT]
    intake.name_people(attempts, job, listing.content.policy)

    outcome.groups += by_cause(attempts, job, ruling, listing.content.policy)
    outcome.jobs.append((attempts, job))
    outcome.blocking += ruling.blocking
    outcome.excused += ruling.excused
    outcome.mode, outcome.list_source = listing.content.policy.mode, listing.source
    if listing.problem:
        outcome.warnings.append(listing.problem)
    if changed is None and ruling.excused and not job.default_branch:
        outcome.warnings.append(
            "git cannot tell what this change touches, so an edited test may be excused; "
            "fetch the target branch, or name it with --base"
        )
