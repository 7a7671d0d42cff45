"""How attempts become a card's remembered runs, and how old runs leave it."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from hashlib import blake2b
from operator import attrgetter
from zlib import crc32

from flakeband.events import Attempt, Evidence
from flakeband.events.terms import DAY, HOUR, UNKNOWN_SIGNATURE
from flakeband.failures.signature import summary
from flakeband.scoring.card import (
    KEY_BYTES,
    LETTERS,
    PASS,
    REMEMBERED_RUNS,
    Card,
    Day,
    Fault,
    FullRun,
    OpenRun,
    Place,
    PlainRun,
    Run,
)
from flakeband.scoring.evidence import evidence_of

MAX_OPEN_RUNS = 16
MAX_OUTCOMES = 20
MAX_RUN_SIGNATURES = 4
MAX_OLDER_EVIDENCE = 24
# A clock is wrong once it is this far ahead of the other boards and environments.
CLOCK_LEAP = 30 * DAY
# How far an attempt's time may run ahead of the gateway's.
CLOCK_SLACK = HOUR

_AT = attrgetter("at")


# Shared, so that a card finds its own by identity.
_place = lru_cache(maxsize=1024)(Place)


@lru_cache(maxsize=1024)
def _identify(
    job: str, digest: str | None, commit: str | None, branch: str | None, *where: object
) -> tuple[bytes, int, int, Place]:
    place = _place(*where)
    key = blake2b(f"{job}\0{place.env}\0{digest}".encode(), digest_size=KEY_BYTES).digest()
    commit_hash = crc32((commit or f"\0{job}").encode())
    return key, commit_hash, 0 if branch is None else branch_hash(branch), place


def branch_hash(branch: str) -> int:
    return crc32(branch.encode()) % 65_535 + 1


def take(card: Card, a: Attempt, kept_days: int) -> Run | None:
    """Add the attempt. Returns its run once that is complete, new, and recent enough to count."""
    branch = None if a.default_branch else a.branch or a.change_id or a.job_id
    key, commit, line, place = _identify(
        a.job_id, a.report_digest, a.commit_sha, branch,
        a.env_id, a.model_version, a.data_version, a.env_tier, a.hardware_id, a.env_ambiguous,
    )  # fmt: skip
    runs, at = card.runs, a.started_at
    if a.received_at is not None and at > a.received_at + CLOCK_SLACK:
        at = a.received_at
    known = None if (found := card.keys.find(key)) < 0 else runs[found // KEY_BYTES]
    if known:
        if a.attempt <= known.last_attempt and a.run_attempts <= known.attempts:
            return None
    elif len(runs) == REMEMBERED_RUNS and at <= runs[0].at and not _is_open(card, key):
        return None
    if card.fast_clocks and _source(place) in card.fast_clocks and at > runs[-1].at + CLOCK_LEAP:
        at = runs[-1].at + 1

    run: Run | None
    if a.status == "pass" and a.run_attempts == a.attempt == 1 and not a.board_flagged:
        run = PlainRun(at, commit, line, 0)
    else:
        run = _complete(card, key, FullRun(at, commit, line, 0), a, branch)
    if run is not None:
        if known:
            _absorb(card, key, run)
        remember(card, key, run, place, kept_days)
    return run


def remember(card: Card, key: bytes, run: Run, place: Place, kept_days: int) -> None:
    runs = card.runs
    try:
        run.place = card.places.index(place)
    except ValueError:
        run.place = _add_place(card, place)
    if not runs or run.at > runs[-1].at:
        runs.append(run)
        card.keys.extend(key)
    else:
        _insert_late(card, key, run)
    if run.excluded is None:
        card.counted_runs += 1
        if run.fault:
            card.faults += 1
    if len(runs) > REMEMBERED_RUNS:
        _forget_oldest(card, kept_days)


def discount_board(card: Card, board: str | None) -> bool:
    """A board is flagged some jobs after it went bad. Take back what only it held against us."""
    faulty = [(run, run.fault) for run in card.counted() if isinstance(run, FullRun) and run.fault]
    here = [(run, fault) for run, fault in faulty if card.places[run.place].board == board]
    elsewhere = {s for r, f in faulty if card.places[r.place].board != board for s in f.signatures}
    its_own = [run for run, fault in here if elsewhere.isdisjoint(fault.signatures)]
    for run in its_own:
        run.excluded = "board"
    card.faults -= len(its_own)
    card.counted_runs -= len(its_own)
    return bool(its_own)


def _is_open(card: Card, key: bytes) -> bool:
    return any(name.startswith(key.hex()) for name in card.open_runs)


def _complete(
    card: Card, key: bytes, new: FullRun, a: Attempt, branch: str | None
) -> FullRun | None:
    name = f"{key.hex()}/{a.run_attempts}"
    opened = card.open_runs.setdefault(name, OpenRun(new, {}))
    run, outcomes = opened.run, opened.outcomes
    run.at = min(run.at, new.at)
    outcomes[a.attempt] = PASS if a.status == "pass" else LETTERS[a.fail_reason or "ASSERTION"]
    if a.incident or a.board_flagged:
        run.excluded = "board" if a.board_flagged else "incident"
    if a.status == "fail":
        _note_failure(card, run, a, branch)
    if len(outcomes) < a.run_attempts:
        if len(card.open_runs) > MAX_OPEN_RUNS:
            del card.open_runs[next(iter(card.open_runs))]
        return None
    del card.open_runs[name]
    run.outcomes = _abridged("".join(outcomes[number] for number in sorted(outcomes)))
    run.attempts, run.last_attempt = len(outcomes), max(outcomes)
    if run.excluded:
        run.fault = None
    return run


def _note_failure(card: Card, run: FullRun, a: Attempt, branch: str | None) -> None:
    if run.fault is None:
        run.fault = Fault({}, a.job_id, branch or a.branch, a.commit_sha, a.job_url, None)
    if a.fail_reason == "SYNC_ERR":
        run.fault.clock_offset_ms = a.clock_offset_ms
    signature = a.signature or UNKNOWN_SIGNATURE
    if len(run.fault.signatures) < MAX_RUN_SIGNATURES and not run.excluded:
        run.fault.signatures.setdefault(signature, a.attempt_id)
        if not card.summaries.get(signature):
            card.summaries[signature] = summary(a.error_message, a.stack_trace)


def _abridged(outcomes: str) -> str:
    """The first attempts of a long run, and one of each other outcome."""
    head = outcomes[:MAX_OUTCOMES]
    return head + "".join(sorted(set(outcomes) - set(head)))


def _absorb(card: Card, key: bytes, run: Run) -> None:
    """More of a remembered run has come: its later attempts, or all of it again and longer."""
    index = card.keys.index(key) // KEY_BYTES
    old = card.runs.pop(index)
    del card.keys[index * KEY_BYTES : (index + 1) * KEY_BYTES]
    if old.excluded is None:
        card.counted_runs -= 1
        card.faults -= old.fault is not None
    if isinstance(run, FullRun) and run.last_attempt - run.attempts >= old.last_attempt:
        run.at, run.attempts = old.at, old.attempts + run.attempts
        run.outcomes = _abridged(old.outcomes + run.outcomes)
        run.fault, run.excluded = old.fault or run.fault, old.excluded or run.excluded


def _add_place(card: Card, place: Place) -> int:
    used = {run.place for run in card.runs}
    free = next(index for index in range(len(card.places) + 1) if index not in used)
    card.places[free : free + 1] = [place]
    return free


def _insert_late(card: Card, key: bytes, run: Run) -> None:
    runs = card.runs
    index, end = bisect_left(runs, run.at, key=_AT), bisect_right(runs, run.at, key=_AT)
    # Runs of one instant stand in the order of their keys, whichever came first.
    while index < end and card.keys[index * KEY_BYTES : (index + 1) * KEY_BYTES] < key:
        index += 1
    ahead = {_source(card.places[later.place]) for later in runs[index:]}
    if (
        0 < index < len(runs)
        and runs[index].at - run.at > CLOCK_LEAP > run.at - runs[index - 1].at
        and len(ahead) == 1
        and _source(card.places[run.place]) not in ahead
    ):
        # Time goes on where it was, so the one source that leapt ahead has a wrong clock.
        for later in runs[index:]:
            later.at = run.at
        card.fast_clocks = [*card.fast_clocks, *ahead][-8:]
        index = len(runs)
    runs.insert(index, run)
    card.keys[index * KEY_BYTES : index * KEY_BYTES] = key


def _source(place: Place) -> str:
    return place.board or place.env


def _forget_oldest(card: Card, kept_days: int) -> None:
    run = card.runs.pop(0)
    del card.keys[:KEY_BYTES]
    if run.excluded:
        return
    days, number = card.days, run.at // DAY
    if not days or days[-1].number < number:
        days[:] = [day for day in days if day.number > number - kept_days]
        days.append(Day(number))
    day = days[-1]
    day.runs += 1
    if not run.branch:
        day.default_runs += 1
    if run.fault:
        flaky = PASS in run.outcomes
        card.faults -= 1
        day.flaky += flaky
        day.default_flaky += flaky and not run.branch
        day.noise += run.fault.noise
        day.noise_failures += run.fault.noise and not flaky
        card.older_evidence = _thinned(card.older_evidence + evidence_of(card, [run]))


def _thinned(evidence: list[Evidence]) -> list[Evidence]:
    """Make room at the cost of the signature that has most, so that a rare one keeps its own."""
    while len(evidence) > MAX_OLDER_EVIDENCE:
        signatures = [item.signature for item in evidence]
        del evidence[signatures.index(max(signatures, key=signatures.count))]
    return evidence
