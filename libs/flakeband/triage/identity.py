"""The keys by which a cause is known again: in a later job, at a gate, and by a correction."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flakeband.events import Cluster, JobFailure
from flakeband.events.terms import UNKNOWN_SIGNATURE
from flakeband.failures.marks import marks, target
from flakeband.failures.signature import signature
from flakeband.failures.symptoms import error_line, symptom
from flakeband.job_events import name_hash, unpack_hashes
from flakeband.triage.clustering import Text

MAX_KEYS = 200
_ANY_TARGET = 0x5555_5555


class Member(NamedTuple):
    """A failure with its text, which a job's event holds once for each signature."""

    failure: JobFailure
    text: Text
    # One line of the error, and the port or status in it.
    error: str
    target: str
    # The most general first.
    names: list[str]

    @property
    def keys(self) -> list[int]:
        return [name_hash(f"{name} {self.target}".rstrip()) for name in self.names]

    @property
    def found_by(self) -> list[int]:
        bare = [name_hash(name) for name in self.names] if self.target else []
        return [*self.keys, *for_any_target(bare)]

    @property
    def runs(self) -> int:
        return 1 + self.failure.unlisted


def for_any_target(keys: Iterable[int]) -> list[int]:
    """Release 1 told no ports or statuses apart, so what it stored holds for them all."""
    return [key ^ _ANY_TARGET for key in keys]


def members_of(failures: Sequence[JobFailure]) -> list[Member]:
    first: dict[str, Text] = {}
    for failure in sorted(failures, key=lambda failure: not failure.stack_trace):
        if failure.error_message or failure.stack_trace:
            first.setdefault(failure.signature, (failure.error_message, failure.stack_trace))
    read: dict[Text, tuple[str, str, list[str]]] = {}
    members = []
    for failure in failures:
        message, stack = first.get(failure.signature, (None, None))
        text = failure.error_message or message, stack
        if text not in read:
            shown = symptom(*text)
            # Asserts with the same values are one cause within a job. On another day, another
            # test that gets a 503 has nothing to do with them.
            lasting = [] if shown.reason == "ASSERTION" else marks(shown)
            read[text] = error_line(*text), target(shown), lasting
        error, named, own_marks = read[text]
        # Failures with no text have nothing in common, so each is known by its test.
        own = failure.test_id if failure.signature == UNKNOWN_SIGNATURE else failure.signature
        members.append(Member(failure, text, error, named, [*own_marks, own]))
    return members


def covering_keys(members: Iterable[Member]) -> list[int]:
    """Few keys, such that each member has one of them."""
    chosen: dict[int, None] = {}
    for member in members:
        if chosen.keys().isdisjoint(keys := member.keys):
            chosen |= dict.fromkeys(keys)
    return list(chosen)[:MAX_KEYS]


def keys_of(cause: Cluster) -> list[int]:
    """Release 1 stored causes without keys, and with the text of one failure."""
    if cause.keys:
        return list(unpack_hashes(cause.keys))
    message, stack = cause.error_message, cause.stack_trace
    failures = [
        JobFailure(
            test_id=test,
            signature=signature(message, stack),
            fail_reason=cause.fail_reason,
            error_message=message,
            stack_trace=stack,
        )
        for test in cause.tests
    ]
    return covering_keys(members_of(failures))
