"""Bad boards: those on which otherwise sound tests fail far more than on their peers."""

from collections.abc import Iterable
from statistics import median
from zlib import crc32

from msgspec import Struct

from flakeband.events import BoardHealth, BoardLoad, Job
from flakeband.events.terms import MAX_COUNT
from flakeband.policy import BoardPolicy
from flakeband.scoring.statistics import poisson_tail

REMEMBERED_JOBS = 12
MAX_BOARDS = 256
MAX_JOB_FAILURES = 40


class BoardJob(Struct, array_like=True):
    # Its place among the project's jobs. Benches' clocks are not to be trusted.
    number: int
    env: str
    # Empty for the default branch.
    branch: str
    runs: int
    # Hashes of the tests that failed, and of the errors that made incidents.
    tests: list[int]
    incidents: list[int]
    sync_failures: int
    clock_offset_ms: float | None


class Board(Struct, array_like=True):
    health: BoardHealth
    jobs: list[BoardJob] = []


def record(boards: dict[str, Board], job: Job, load: BoardLoad, number: int) -> Board:
    name = load.hardware_id
    board = boards.pop(name, None) or Board(BoardHealth(hardware_id=name))
    boards[name] = board
    if len(boards) > MAX_BOARDS:
        del boards[next(iter(boards))]
    failures = [failure for failure in job.failures if failure.hardware_id == name]
    synced = [failure for failure in failures if failure.fail_reason == "SYNC_ERR"]
    offsets = [f.clock_offset_ms for f in synced if f.clock_offset_ms is not None]
    latest = BoardJob(
        number=number,
        env=job.env_id,
        branch="" if job.default_branch else job.branch or job.change_id or job.job_id,
        runs=load.runs,
        tests=_hashes(f.test_id for f in failures if not f.incident),
        incidents=_hashes(f.signature for f in failures if f.incident),
        sync_failures=len(synced),
        clock_offset_ms=_middle(offsets) if offsets else None,
    )
    board.jobs = [*board.jobs, latest][-REMEMBERED_JOBS:]
    return board


def examine(board: Board, boards: Iterable[Board], at: int, policy: BoardPolicy) -> BoardHealth:
    """The board's health after its latest job."""
    env = board.jobs[-1].env
    peers = [
        jobs
        for peer in boards
        if peer is not board and not peer.health.flagged
        if (jobs := [job for job in peer.jobs if job.env == env])
    ]
    own = [job for job in board.jobs if job.env == env]
    failed_elsewhere = {test for jobs in peers for job in jobs for test in job.tests}
    sound = [[test for test in job.tests if test not in failed_elsewhere] for job in own]
    usual = _usual_rate(peers, own)

    old = board.health
    if old.flagged:
        why = "" if board_recovered(own, sound, usual, policy) else old.why
    else:
        # A seldom-used board remembers old faults that its busier peers have forgotten sharing.
        since = _remembered_since(peers)
        recent = sum(job.number >= since for job in own)
        counted = _without_early_repeats(own, sound, peers)
        why = scattered_failures(own[-recent:], counted[-recent:], peers, usual, policy)
        why = why or dead_board(own, peers, policy)
    offsets = [job.clock_offset_ms for job in board.jobs if job.clock_offset_ms is not None]
    return BoardHealth(
        hardware_id=old.hardware_id,
        flagged=bool(why),
        since=old.since if bool(why) == old.flagged else at,
        why=why,
        jobs=len(own),
        runs=min(sum(job.runs for job in own), MAX_COUNT),
        sound_test_failures=sum(map(len, sound)),
        sync_failures=sum(job.sync_failures for job in board.jobs),
        clock_offset_ms=offsets[-1] if offsets else None,
    )


def _middle(values: list[float]) -> float:
    """Their median. Halved first, since the sum of two huge ones is infinite."""
    return 2 * median([value / 2 for value in values])


def _hashes(names: Iterable[str]) -> list[int]:
    return sorted({crc32(name.encode()) for name in names})[:MAX_JOB_FAILURES]


def _remembered_since(peers: list[list[BoardJob]]) -> float:
    return median([jobs[0].number if len(jobs) == REMEMBERED_JOBS else 0 for jobs in peers] or [0])


def _without_early_repeats(
    own: list[BoardJob], sound: list[list[int]], peers: list[list[BoardJob]]
) -> list[list[int]]:
    """A test that has just broken fails here again and again before any peer has run it."""
    counted = list(sound)
    for index in range(len(own) - 1, 0, -1):
        if _peers_ran_since(peers, own[index - 1].number):
            break
        counted[index] = [test for test in sound[index] if test not in sound[index - 1]]
    return counted


def _usual_rate(peers: list[list[BoardJob]], own: list[BoardJob]) -> float:
    """How often, on a peer, a test fails that fails on no other board."""
    seen_on: dict[int, set[int]] = {}
    for index, jobs in enumerate([*peers, own]):
        for job in jobs:
            for test in job.tests:
                seen_on.setdefault(test, set()).add(index)
    counts = [
        (sum(len(seen_on[t]) == 1 for job in jobs for t in job.tests), sum(j.runs for j in jobs))
        for jobs in peers
    ]
    if len(counts) >= 3:  # one of the peers may be bad too
        counts.remove(max(counts, key=lambda count: count[0] / max(count[1], 1)))
    return (sum(failures for failures, _ in counts) + 1) / (sum(runs for _, runs in counts) + 1)


def scattered_failures(
    own: list[BoardJob],
    sound: list[list[int]],
    peers: list[list[BoardJob]],
    usual: float,
    policy: BoardPolicy,
) -> str:
    for span in range(policy.jobs, len(own) + 1):
        jobs, failures = own[-span:], sound[-span:]
        # A branch's own fault follows the branch, so each branch speaks once.
        hit = {
            job.branch or job.number: (job, f) for job, f in zip(jobs, failures, strict=True) if f
        }
        if len(hit) < policy.jobs or not failures[-1]:
            continue
        # A regression fails on the peers too, but only once they have run it.
        shared = _peers_ran_since(peers, min(job.number for job, _ in hit.values()))
        counts = [len(failed) for _, failed in hit.values()]
        beyond_worst_job = sum(counts) - max(counts) + min(counts)
        runs = sum(job.runs for job in jobs)
        expected = usual * max(runs, 1)
        if (
            shared
            and len({test for _, failed in hit.values() for test in failed}) >= policy.jobs
            and beyond_worst_job >= policy.ratio * expected
            # Every span is tried after every job, which gives chance many tries.
            and poisson_tail(beyond_worst_job, expected) < policy.chance / REMEMBERED_JOBS**2
        ):
            return (
                f"tests that fail on no other board failed {sum(counts)} times in its last "
                f"{span} jobs, where its peers would have {expected:.1f}"
            )
    return ""


def dead_board(own: list[BoardJob], peers: list[list[BoardJob]], policy: BoardPolicy) -> str:
    """A board that fails outright makes an incident of every job."""
    jobs = own[-policy.jobs :]
    elsewhere = {error for peer in peers for job in peer for error in job.incidents}
    if (
        len({job.branch or job.number for job in jobs}) == policy.jobs
        and all(set(job.incidents) - elsewhere for job in jobs)
        and _peers_ran_since(peers, jobs[0].number)
    ):
        return f"its last {policy.jobs} jobs were incidents that no other board had"
    return ""


def _peers_ran_since(peers: list[list[BoardJob]], number: int) -> bool:
    return sum(job.number >= number for jobs in peers for job in jobs) >= 2


def board_recovered(
    own: list[BoardJob], sound: list[list[int]], usual: float, policy: BoardPolicy
) -> bool:
    """Enough jobs like a peer's that a board still as bad as it was would hardly have them."""
    span = policy.recovery_jobs
    jobs = own[-span:]
    if len(jobs) < span or any(job.incidents for job in jobs):
        return False
    return sum(map(len, sound[-span:])) <= 2 * usual * sum(job.runs for job in jobs) + 0.5
