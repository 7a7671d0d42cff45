"""The first stage of scoring: attempts become runs, and runs join the history."""

from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from msgspec.structs import replace

from flakeband.events import Attempt
from flakeband.events.terms import DAY, UNKNOWN_SIGNATURE
from flakeband.failures.detail import detail_of
from flakeband.failures.signature import summary
from flakeband.scoring.history import clocks, editing, forgetting
from flakeband.scoring.history.model import Environment, History, Lane, OpenRun
from flakeband.scoring.history.runs import (
    DEFAULT_BRANCH_HASH,
    KEY_OFFSET,
    LETTERS,
    MOST_ATTEMPTS,
    PASS,
    Error,
    ExcludedRun,
    Pass,
    Place,
    RunFailure,
    RunId,
    Versions,
)

MAX_OPEN_RUNS = 16
MAX_OUTCOMES = 20
MAX_RUN_ERRORS = 4
# A slow job may end after so many later ones that the passes around it are forgotten.
SLOW_JOB = DAY

Known = Pass | RunFailure | ExcludedRun


def record(history: History, attempt: Attempt, kept_days: int) -> bool:
    """Add the attempt. True once it completes a run that is new, and recent enough to count."""
    a = attempt
    branch = None if a.default_branch else a.branch or a.change_id or a.job_id
    run = identify(
        a.job_id, a.env_id, a.report_digest, a.commit_sha, branch,
        a.model_version, a.data_version, a.env_tier, a.hardware_id, a.env_ambiguous,
    )  # fmt: skip
    env = history.environments.get(a.env_id) or editing.add_environment(history, a.env_id)
    lane = env.default if branch is None else env.branches
    known = None
    if lane.packed.find(run.key) >= 0 or env.failures or env.excluded:
        known = find_run(env, lane, run.key)
        if known and _has_attempt(known, a):
            return False
    at = a.started_at
    if a.received_at or not -clocks.CLOCK_LEAP <= at - history.newest_at <= clocks.CLOCK_LEAP:
        at = clocks.believable_time(history, a)
    if a.status == "pass" and a.run_attempts == a.attempt == 1 and not a.board_flagged:
        if at <= env.newest_at and too_old(lane, at, failed=False):
            return False
        editing.add_pass(history, env, run, at, 1)
    elif not _record_attempt(history, env, run, at, a, known):
        return False
    if history.flagged_boards or a.board_flagged:
        _note_board(history, a.hardware_id, a.board_flagged)
    forgetting.forget(history, env, at, kept_days)
    return True


def find_run(env: Environment, lane: Lane, key: bytes) -> Known | None:
    if (start := lane.find(key, KEY_OFFSET)) is not None:
        return lane.pass_at(start)
    for run in env.failures + env.excluded:
        if run.key == key:
            return run
    return None


def too_old(lane: Lane, at: int, *, failed: bool) -> bool:
    """Such a run cannot be told from one that was counted and forgotten."""
    return at <= lane.failure_forgotten_at or at + SLOW_JOB * failed <= lane.pass_forgotten_at


def branch_hash(number: int) -> bytes:
    return number.to_bytes(2)


def code_hash(commit: int, versions: Versions) -> bytes:
    return crc32(repr(versions).encode(), commit).to_bytes(4)


def run_key(job: str, env: str, digest: str | None) -> bytes:
    return blake2b(f"{job}\0{env}\0{digest}".encode(), digest_size=6).digest()[:4]


@lru_cache(maxsize=1024)
def identify(
    job: str,
    env: str,
    digest: str | None,
    commit: str | None,
    branch: str | None,
    model: str | None,
    data: str | None,
    tier: str | None,
    board: str | None,
    ambiguous: bool,
) -> RunId:
    """The hashes are stored, and those of version 1 of the state lead to the same ones."""
    return RunId(
        key=run_key(job, env, digest),
        branch=DEFAULT_BRANCH_HASH
        if branch is None
        else branch_hash(crc32(branch.encode()) % 65_535 + 1),
        code=code_hash(crc32((commit or f"\0{job}").encode()), (model, data)),
        place=Place(tier, board, ambiguous),
        versions=(model, data),
        versions_hash=editing.versions_hash((model, data)),
    )


def _has_attempt(known: Known, a: Attempt) -> bool:
    if isinstance(known, RunFailure):
        return a.attempt <= known.last_attempt and a.run_attempts <= known.attempts
    if isinstance(known, Pass):
        return min(max(a.attempt, a.run_attempts), MOST_ATTEMPTS) <= known.attempts
    return True


def _record_attempt(
    history: History, env: Environment, run: RunId, at: int, a: Attempt, known: Known | None
) -> bool:
    if not known and too_old(env.lane(run.branch), at, failed=True):
        return False
    history.passed_alone |= a.purpose == "alone" and a.status == "pass"
    if (whole := _gather(history, run, at, a)) is None:
        return False
    failed = _as_failure(whole, run, a)
    if isinstance(known, Pass | RunFailure):
        failed = _continued(known, failed)
        editing.remove(history, env, known)
    if whole.excluded and failed.errors:
        return editing.add_excluded(env, ExcludedRun(failed.at, run.key, whole.excluded))
    if whole.excluded:
        return a.hardware_id not in history.flagged_boards
    if failed.errors:
        editing.add_failure(history, env, failed)
    elif known or not too_old(env.lane(run.branch), failed.at, failed=False):
        editing.add_pass(history, env, run, failed.at, failed.last_attempt)
    else:
        return False
    return True


def _gather(history: History, run: RunId, at: int, a: Attempt) -> OpenRun | None:
    """The run, once all its attempts have come."""
    name = f"{run.key.hex()}/{a.run_attempts}"
    opened = history.open_runs.setdefault(name, OpenRun(at))
    opened.at = min(opened.at, at)
    letter = PASS if a.status == "pass" else LETTERS[a.fail_reason or "ASSERTION"]
    opened.outcomes[a.attempt] = letter
    if a.incident or a.board_flagged:
        opened.excluded = "b" if a.board_flagged else "i"
    if a.status == "fail":
        _note_error(history, opened, a)
    if len(opened.outcomes) >= a.run_attempts:
        return history.open_runs.pop(name)
    if len(history.open_runs) > MAX_OPEN_RUNS:
        del history.open_runs[next(iter(history.open_runs))]
    return None


def _note_error(history: History, opened: OpenRun, a: Attempt) -> None:
    if a.fail_reason == "SYNC_ERR":
        opened.clock_offset_ms = a.clock_offset_ms
    signature = a.signature or UNKNOWN_SIGNATURE
    detail = None if opened.excluded else detail_of(a)  # an outage brings thousands of stacks
    alike = [error for error in opened.errors if error.signature == signature]
    if not alike or (detail and all(error.detail != detail for error in alike)):
        # Some reporters keep only one attempt's text. The others are taken to match it.
        errors = [error for error in opened.errors if error.detail or error not in alike]
        opened.errors = [*errors, Error(signature, a.attempt_id, detail)][:MAX_RUN_ERRORS]
    if not opened.excluded and not history.summaries.get(signature):
        history.summaries[signature] = summary(a.error_message, a.stack_trace)


def _as_failure(whole: OpenRun, run: RunId, a: Attempt) -> RunFailure:
    outcomes = _abridged("".join([whole.outcomes[number] for number in sorted(whole.outcomes)]))
    return RunFailure(
        at=whole.at,
        key=run.key,
        branch=run.branch,
        code=run.code,
        place=run.place,
        versions=(a.model_version, a.data_version),
        default_branch=a.default_branch,
        flaky=PASS in outcomes,
        outcomes=outcomes,
        attempts=len(whole.outcomes),
        last_attempt=max(whole.outcomes),
        errors=tuple(whole.errors),
        job_id=a.job_id,
        branch_name=a.branch if a.default_branch else a.branch or a.change_id or a.job_id,
        commit_sha=a.commit_sha,
        job_url=a.job_url,
        clock_offset_ms=whole.clock_offset_ms,
        change_id=a.change_id,
        rerun_result=a.rerun_result,
    )


def _continued(known: Pass | RunFailure, run: RunFailure) -> RunFailure:
    """More of a remembered run has come: its later attempts, or all of it again and longer."""
    failed = known if isinstance(known, RunFailure) else None
    if run.last_attempt - run.attempts < (failed.last_attempt if failed else known.attempts):
        return run
    outcomes = _abridged((failed.outcomes if failed else PASS) + run.outcomes)
    return replace(
        run,
        at=known.at,
        flaky=PASS in outcomes,
        outcomes=outcomes,
        attempts=known.attempts + run.attempts,
        errors=failed.errors if failed else run.errors,
    )


def _abridged(outcomes: str) -> str:
    """The first attempts of a long run, and one of each other outcome."""
    head = outcomes[:MAX_OUTCOMES]
    return head + "".join(sorted(set(outcomes) - set(head)))


def _note_board(history: History, board: str | None, flagged: bool) -> None:
    if board is None or flagged == (board in history.flagged_boards):
        return
    if flagged:
        history.flagged_boards = [*history.flagged_boards, board][-editing.MAX_PLACES :]
        editing.exclude_board(history, board)
    else:
        history.flagged_boards.remove(board)
