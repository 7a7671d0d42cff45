"""The step over a project's jobs: the suite's size and usual runs, its boards, and incidents."""

from collections.abc import Sequence
from math import isfinite

import msgspec
from msgspec import Struct

from flakeband.events import BoardHealth, Correction, Event, Finding, Job, LabelModel, Suite
from flakeband.events.terms import MAX_COUNT
from flakeband.failures.signature import headline
from flakeband.job_events import name_hash, passed_hashes
from flakeband.policy import Policies, Policy
from flakeband.stored_state import StateFormat
from flakeband.triage import boards, recent_jobs
from flakeband.triage.boards import Board
from flakeband.triage.recent_jobs import RecentJobs

REMEMBERED_JOBS = 1024
REMEMBERED_PIPELINES = 20
MAX_PIPELINE_JOBS = 512


class Seen(Struct, array_like=True):
    """The last jobs, so that a job that is published again changes nothing."""

    times: dict[str, int] = {}

    def admits(self, job: Job) -> bool:
        key = job.job_key[:16]
        if key in self.times:
            return False
        if len(self.times) == REMEMBERED_JOBS:
            if job.started_at <= min(self.times.values()):
                return False
            del self.times[next(iter(self.times))]
        self.times[key] = job.started_at
        return True


class Project(Struct, array_like=True):
    suite: Suite
    seen: Seen
    jobs: int = 0
    # Runs in each recent pipeline.
    pipelines: dict[str, int] = {}
    boards: dict[str, Board] = {}
    recent: dict[str, RecentJobs] = {}
    # For each of `pipelines`, a hash of each job's environment and tests.
    counted: dict[str, list[int]] = {}


def _from_version_1(data: bytes) -> bytes:
    """Mend a board's sum of runs and its clock's offset, which were stored even if they overflowed.

    Version 1 also lacks `recent`, which starts empty.
    """
    project = msgspec.msgpack.decode(data)
    suite, *_, known_boards = project
    for health, jobs in [*known_boards.values(), *((health, []) for health in suite["boards"])]:
        health["runs"] = min(health["runs"], MAX_COUNT)
        if not isfinite(health["clock_offset_ms"] or 0):
            health["clock_offset_ms"] = None
        for job in jobs:
            job[-1] = job[-1] if isfinite(job[-1] or 0) else None
    return msgspec.msgpack.encode(project)


STATE = StateFormat("triage", Project, _from_version_1)


def step(
    project: Project | None, job: Job | Correction | LabelModel, policies: Policies
) -> tuple[Project, Sequence[Event]]:
    project = project or Project(Suite(project=job.project), Seen())
    if not isinstance(job, Job) or not project.seen.admits(job):
        return project, ()
    policy = policies(job.project, job.policy_version)
    project.jobs += 1
    outputs: list[Event] = [*_incidents(job, policy)]
    for load in job.boards:
        board = boards.record(project.boards, job, load, project.jobs)
        was_flagged = board.health.flagged
        board.health = boards.examine(board, project.boards.values(), job.started_at, policy.boards)
        if board.health.flagged != was_flagged:
            outputs.append(_board_finding(job, board.health, policy))
    size = _suite_size(project, job)
    usual_changed = recent_jobs.record(project.recent, job, policy.gate)
    if job.boards or usual_changed or size != project.suite.size:
        health = [project.boards[name].health for name in sorted(project.boards)]
        project.suite = Suite(
            project=job.project,
            sequence=project.jobs,
            at=job.started_at,
            size=size,
            boards=health,
            usual_runs=recent_jobs.usual_runs(project.recent),
        )
        outputs.append(project.suite)
    return project, outputs


def _suite_size(project: Project, job: Job) -> int:
    """The largest recent pipeline, since the newest may still be running or may be a subset."""
    pipelines, name = project.pipelines, job.run_id or job.job_id
    counted = project.counted.setdefault(name, [])
    # A job that is run again has the same tests in the same place, whichever of them fail.
    tests = sum(passed_hashes(job)) + sum(name_hash(failure.test_id) for failure in job.failures)
    identity = name_hash(f"{job.env_id} {job.suite} {tests or job.job_key}")
    if identity not in counted:
        counted[:] = [*counted, identity][-MAX_PIPELINE_JOBS:]
        pipelines[name] = min(pipelines.get(name, 0) + job.runs, MAX_COUNT)
    if len(pipelines) > REMEMBERED_PIPELINES:
        del pipelines[oldest := next(iter(pipelines))]
        project.counted.pop(oldest, None)
    return max(pipelines.values())


def _incidents(job: Job, policy: Policy) -> list[Finding]:
    failures = [failure for failure in job.failures if failure.incident]
    if not failures:
        return []
    first = failures[0]
    error = headline(first.error_message, first.stack_trace) or "no error text"
    return [
        Finding(
            finding_id=f"incident/{job.job_key}",
            project=job.project,
            kind="incident",
            at=job.started_at,
            summary=f"{len(failures)} of {job.runs} tests failed together: {error}",
            owners=list(filter(None, [policy.bench_owner(first.hardware_id)])),
            job_id=job.job_id,
            job_url=job.job_url,
            hardware_id=first.hardware_id,
            tests=len(failures),
            backfill=job.backfill,
        )
    ]


def _board_finding(job: Job, health: BoardHealth, policy: Policy) -> Finding:
    name = health.hardware_id
    return Finding(
        finding_id=f"board/{job.job_key}/{name}",
        project=job.project,
        kind="board_flagged" if health.flagged else "board_cleared",
        at=job.started_at,
        summary=f"{name} looks bad: {health.why}" if health.flagged else f"{name} has recovered",
        owners=list(filter(None, [policy.bench_owner(name)])),
        job_id=job.job_id,
        job_url=job.job_url,
        hardware_id=name,
        backfill=job.backfill,
    )
