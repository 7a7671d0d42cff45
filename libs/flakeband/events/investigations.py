"""What `diagnose` and `stress --prove-fix` found. It is shown to people, and no rule reads it."""

from typing import Literal

from msgspec import Struct

from flakeband.events.terms import Count, Instant


class Investigation(Struct, kw_only=True, omit_defaults=True):
    project: str
    test_id: str
    purpose: Literal["diagnosis", "proof"]
    at: Instant
    actor: str
    sentence: str
    # diagnosis: the cause, the other tests involved, and a command for a person to run.
    kind: str | None = None
    tests: list[str] = []
    reproduce: str | None = None
    runs: Count = 0
    failures: Count = 0
    commit_sha: str | None = None
