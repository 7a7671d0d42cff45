"""Which failures a job's event lists. Those that do not fit are counted on one that is alike."""

from collections.abc import Hashable
from functools import lru_cache

from flakeband.events import JobFailure
from flakeband.failures.marks import marks, target
from flakeband.failures.symptoms import error_line, symptom

# These keep the event under Kafka's default limit of a megabyte.
MAX_FAILURES = 2_000
MAX_BYTES = 700_000
MAX_BYTES_WITH_STACKS = 420_000
_FIXED_BYTES = 100


def within_limits(failures: list[JobFailure]) -> list[JobFailure]:
    """What blocks stands first. The attempts still hold all that is left out."""
    failures = sorted(failures, key=_harmlessness)
    if len(failures) > MAX_FAILURES or sum(map(_size, failures)) > MAX_BYTES_WITH_STACKS:
        return _cut(failures)
    described: dict[str, str] = {}
    for failure in failures:
        _drop_repeated_text(failure, described)
    return failures


@lru_cache(maxsize=1024)
def kind_of(signature: str, message: str | None, stack: str | None) -> Hashable:
    """Failures of one kind are sure to have one cause."""
    shown = symptom(message, stack)
    return next(iter(marks(shown)), signature), target(shown)


def _cut(failures: list[JobFailure]) -> list[JobFailure]:
    """One of each kind is listed before a second of any, so that no cause hides another."""
    firsts: dict[Hashable, JobFailure] = {}
    others: list[tuple[JobFailure, JobFailure]] = []
    for f in failures:
        kind = kind_of(f.signature, f.error_message, f.stack_trace)
        flags = f.passed_on_retry, f.excused, f.known_flake, f.incident, f.board_flagged
        if (first := firsts.setdefault((kind, flags), f)) is not f:
            others.append((f, first))
    kept: list[JobFailure] = []
    described: dict[str, str] = {}
    size = 0
    for failure, first in [*((f, f) for f in firsts.values()), *others]:
        if len(kept) < MAX_FAILURES and size <= MAX_BYTES:
            needs_stack = failure.signature not in described and failure.stack_trace
            no_room = needs_stack and size > MAX_BYTES_WITH_STACKS
            if no_room and failure is first:
                failure.error_message, failure.stack_trace = _error(failure), None
            # Without its stack, it might be taken for another cause than the first of its kind.
            if failure is first or not no_room:
                _drop_repeated_text(failure, described)
                size += _size(failure)
                kept.append(failure)
                continue
        first.unlisted += failure is not first
    return sorted(kept, key=_harmlessness)


def _harmlessness(failure: JobFailure) -> tuple[bool, bool, bool]:
    return failure.passed_on_retry, failure.excused, failure.known_flake and not failure.incident


def _drop_repeated_text(failure: JobFailure, described: dict[str, str]) -> None:
    """After a signature's first failure, only a line of error that differs is worth keeping."""
    error = _error(failure)
    if failure.signature in described:
        same = described[failure.signature] == error
        failure.error_message, failure.stack_trace = None if same else error or None, None
    else:
        described[failure.signature] = error


def _error(failure: JobFailure) -> str:
    return error_line(failure.error_message, failure.stack_trace)


def _size(f: JobFailure) -> int:
    texts = f.test_id, f.test_file, f.test_owner, f.env_id, f.hardware_id, f.drift
    more = f.error_message, f.stack_trace, f.model_version, f.data_version
    return _FIXED_BYTES + sum(len(t.encode(errors="replace")) for t in (*texts, *more) if t)
