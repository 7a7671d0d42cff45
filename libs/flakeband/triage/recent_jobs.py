"""What the default branch's recent jobs ran, from which gates learn what a usual run is."""

from enum import IntEnum

from msgspec import Struct

from flakeband.events import Job, UsualRun
from flakeband.events.terms import MAX_COUNT
from flakeband.job_events import pack_hashes, unpack_hashes
from flakeband.policy import GatePolicy

# These bound what every gate of a project fetches: four bytes for each skipped test.
MOST_ENVIRONMENTS = 200
MOST_SKIPPED_TESTS = 50_000


class Trust(IntEnum):
    """How well a job shows a whole run. Only the most trusted of the recent jobs count."""

    # A test failed, and that may have kept others from running.
    UNSURE = 0
    # An old report may be one part of its job, or of a suite that has grown since.
    BACKFILLED = 1
    FINISHED = 2


class Sample(Struct, array_like=True):
    """The jobs of one commit that are trusted alike, such as its shards."""

    commit: str
    trust: Trust
    fewest_runs: int
    most_skipped: int = 0
    # A test stands only in the last sample that skipped it, so it is stored once and leaves with
    # that sample. None where the tests are not known.
    skipped_tests: bytes | None = b""


class RecentJobs(Struct, array_like=True):
    """One environment and suite."""

    usual: UsualRun
    samples: list[Sample] = []


def record(recent: dict[str, RecentJobs], job: Job, policy: GatePolicy) -> bool:
    """Take in a job, if it may set the bar. Returns whether a usual run may have changed."""
    # A job on uncommitted edits is never of the default branch.
    if not (job.default_branch and job.runs and policy.usual_commits) or job.complete is False:
        return False
    key, trust = f"{job.env_id}\0{job.suite or ''}", _trust(job)
    jobs = recent.get(key) or RecentJobs(UsualRun(env_id=job.env_id, suite=job.suite))
    if job.backfill and any(sample.trust == Trust.FINISHED for sample in jobs.samples):
        return False  # old reports would push out the commits that really are recent
    _add(jobs.samples, job, trust)
    commits = list(dict.fromkeys(sample.commit for sample in jobs.samples))
    kept = set(commits[-policy.usual_commits :])
    jobs.samples = [sample for sample in jobs.samples if sample.commit in kept]
    before, jobs.usual = jobs.usual, _usual_run(jobs)

    recent.pop(key, None)
    recent[key] = jobs
    if len(recent) > MOST_ENVIRONMENTS:
        del recent[next(iter(recent))]
    trimmed = bool(job.skipped) and _forget_names(recent)
    return trimmed or jobs.usual != before


def usual_runs(recent: dict[str, RecentJobs]) -> list[UsualRun]:
    return [recent[key].usual for key in sorted(recent)]


def _trust(job: Job) -> Trust:
    if not job.complete and (job.failed or job.runner_exit):
        return Trust.UNSURE
    return Trust.BACKFILLED if job.backfill else Trust.FINISHED


def _add(samples: list[Sample], job: Job, trust: Trust) -> None:
    commit = job.commit_sha or job.run_id or job.job_id
    alike = [sample for sample in samples if sample.trust == trust]
    own = next((sample for sample in alike if sample.commit == commit), None)
    if own is None:
        samples.append(own := Sample(commit, trust, job.runs))
    own.fewest_runs = min(own.fewest_runs, job.runs)
    own.most_skipped = max(own.most_skipped, job.skipped)
    if not job.skipped:
        return
    if job.skipped_tests is None or own.skipped_tests is None:
        own.skipped_tests = None
        return
    skipped = {*unpack_hashes(job.skipped_tests), *unpack_hashes(own.skipped_tests)}
    for sample in alike:
        if sample is own:
            break
        if sample.skipped_tests:
            sample.skipped_tests = pack_hashes(
                [test for test in unpack_hashes(sample.skipped_tests) if test not in skipped]
            )
    own.skipped_tests = pack_hashes(sorted(skipped))


def _usual_run(jobs: RecentJobs) -> UsualRun:
    best = max(sample.trust for sample in jobs.samples)
    samples = [sample for sample in jobs.samples if sample.trust == best]
    known = all(sample.skipped_tests is not None for sample in samples)
    skipped = {test for sample in samples for test in unpack_hashes(sample.skipped_tests)}
    return UsualRun(
        env_id=jobs.usual.env_id,
        suite=jobs.usual.suite,
        fewest_runs=min(MAX_COUNT, *(sample.fewest_runs for sample in samples)),
        most_skipped=max(sample.most_skipped for sample in samples),
        skipped_tests=pack_hashes(sorted(skipped)) if known else None,
    )


def _forget_names(recent: dict[str, RecentJobs]) -> bool:
    """Past the limit, the environment that skips most keeps only how many it skips."""

    def named(jobs: RecentJobs) -> int:
        return sum(len(sample.skipped_tests or b"") for sample in jobs.samples) // 4

    trimmed = False
    while sum(map(named, recent.values())) > MOST_SKIPPED_TESTS:
        largest, trimmed = max(recent.values(), key=named), True
        for sample in largest.samples:
            if sample.most_skipped:
                sample.skipped_tests = None
        largest.usual = _usual_run(largest)
    return trimmed
