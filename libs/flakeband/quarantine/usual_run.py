"""Green needs evidence that the tests ran: a job is compared with the default branch's usual run.

It needs no knowledge of the runner. `triage.recent_jobs` works out what is usual.
"""

from collections.abc import Sequence

from flakeband.changes import NO_CHANGE, Change
from flakeband.events import Attempt, Job, QuarantineEntry, QuarantineList, UsualRun
from flakeband.job_events import name_hash, unpack_hashes

_NAMED = 3
_ADVICE = (
    "an excused failure may have kept them from running; run the job again, "
    "or add --assume-complete if it did not"
)


def falls_short_of_usual_run(
    attempts: Sequence[Attempt], job: Job, listing: QuarantineList, change: Change = NO_CHANGE
) -> list[str]:
    """Why a job that depends on an excuse stays red. Empty if it ran what such jobs usually do."""
    if job.complete is False:
        return [f"this job's report shows that tests were left out: {_ADVICE}"]
    policy = listing.policy.gate
    usual = next(
        (u for u in listing.usual_runs if (u.env_id, u.suite) == (job.env_id, job.suite)), None
    )
    if job.complete or usual is None or not policy.usual_commits:
        return []
    ran = {(a.test_id, a.env_id) for a in attempts if a.status != "skip"}
    deselected = _deselected(listing, job, change) - {test_id for test_id, _ in ran}
    skipped = [
        a.test_id
        for a in attempts
        if a.status == "skip"
        and (a.test_id, a.env_id) not in ran
        and a.test_id not in deselected
        and not change.edited_test_file(_unprefixed(a.test_id, job), a.test_file)
    ]
    reasons = [
        skips_tests_that_usually_run(skipped, usual),
        ran_too_few_tests(job.runs, len(deselected), usual, policy.usual_share),
    ]
    return [f"{reason}: {_ADVICE}" for reason in reasons if reason]


def skips_tests_that_usually_run(skipped: Sequence[str], usual: UsualRun) -> str | None:
    if usual.skipped_tests is None:
        if len(skipped) <= usual.most_skipped:
            return None
        return (
            f"this job skipped {len(skipped):,} of its tests, and recent jobs of the default "
            f"branch at most {usual.most_skipped:,}"
        )
    usually_skipped = set(unpack_hashes(usual.skipped_tests))
    unusual = list(dict.fromkeys(t for t in skipped if name_hash(t) not in usually_skipped))
    if not unusual:
        return None
    names = ", ".join(test_id[:200] for test_id in unusual[:_NAMED])
    more = f" and {len(unusual) - _NAMED:,} more" if unusual[_NAMED:] else ""
    return f"this job skipped tests that the default branch does not skip ({names}{more})"


def ran_too_few_tests(runs: int, deselected: int, usual: UsualRun, share: float) -> str | None:
    if runs + deselected >= round(share * usual.fewest_runs, 6):
        return None
    return (
        f"tests are missing, since this job ran {runs:,} and recent jobs of the default branch "
        f"in {usual.env_id} at least {usual.fewest_runs:,}"
    )


def may_be_deselected(entry: QuarantineEntry, change: Change) -> bool:
    """In mode block. A red test still runs when it is on probation, broken, or perhaps edited."""
    fixed = entry.verdict is not None and entry.verdict.verdict == "fixed"
    edited = change.edited_test_file(entry.test_id, entry.test_file)
    in_doubt = change.doubt_about(entry.test_id)
    return entry.band == "red" and not (fixed or entry.causes or edited or in_doubt)


def _deselected(listing: QuarantineList, job: Job, change: Change) -> set[str]:
    if listing.policy.mode != "block":
        return set()
    ours = [entry for entry in listing.entries if entry.test_id.startswith(_prefix(job))]
    return {entry.test_id for entry in ours if may_be_deselected(entry, change)}


def _prefix(job: Job) -> str:
    return f"{job.suite}::" if job.suite else ""


def _unprefixed(test_id: str, job: Job) -> str:
    return test_id.removeprefix(_prefix(job))
