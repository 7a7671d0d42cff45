"""The bodies of the routes that look after a server's data."""

from typing import Annotated

from msgspec import Meta, Struct

from flakeband.events.terms import Count

Offset = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class RebuildStep(Struct, forbid_unknown_fields=True):
    # The `after` of the last answer; absent at first.
    after: str | None = None


class Rebuilt(Struct):
    tests: int
    attempts: int
    # None once every test has been done.
    after: str | None


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a dead letter stood."""

    topic: str
    partition: Count
    offset: Offset

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.offset}"


class Replay(Struct, forbid_unknown_fields=True):
    """The letters to replay or to dismiss."""

    letters: Annotated[list[Place], Meta(max_length=1000)]


class Replayed(Struct):
    replayed: int
    # Why each of the others, by its place, stays where it is.
    kept: dict[str, str]


class Dismissed(Struct):
    dismissed: int
    # Why each of the others, by its place, was left alone.
    kept: dict[str, str]
