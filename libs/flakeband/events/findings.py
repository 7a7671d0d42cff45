"""What the platform notices beyond one test's band."""

from typing import Literal

from msgspec import Struct

from flakeband.events.terms import Count, Instant


class Finding(Struct, kw_only=True):
    """Something for a person to know. A redelivered one repeats its `finding_id`."""

    finding_id: str
    project: str
    kind: Literal["incident", "board_flagged", "board_cleared", "overdue", "new_cause"]
    at: Instant
    summary: str
    # Who should act.
    owners: list[str] = []
    job_id: str | None = None
    job_url: str | None = None
    hardware_id: str | None = None
    test_id: str | None = None
    tests: Count = 0
    backfill: bool = False


class DeadLetter(Struct, kw_only=True):
    """A message that could not be decoded, with where it stood and why it was set aside."""

    topic: str
    partition: Count
    offset: int
    at: Instant
    cause: str
    key: bytes | None = None
    value: bytes | None = None
    # Set on the copy that follows a replay.
    replayed_at: Instant | None = None
