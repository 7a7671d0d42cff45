"""Version 1 of the state. These types describe stored bytes, and never change."""

from typing import Literal

from msgspec import Struct

from flakeband.events import Cause, Evidence, Excuse, Order
from flakeband.events.terms import Band

KEY_BYTES = 6


class Place(Struct, array_like=True):
    env: str
    model: str | None
    data: str | None
    tier: str | None
    board: str | None
    ambiguous: bool


class Fault(Struct, array_like=True):
    # The id of the first attempt that failed with each signature.
    signatures: dict[str, str]
    job_id: str
    branch: str | None
    commit_sha: str | None
    job_url: str | None
    clock_offset_ms: float | None


class PlainRun(Struct, array_like=True, tag=0):
    at: int
    # Hashes. The default branch is 0.
    commit: int
    branch: int
    # An index into the card's places.
    place: int


class FullRun(PlainRun, tag=1):
    outcomes: str = "."
    fault: Fault | None = None
    excluded: Literal["incident", "board"] | None = None
    attempts: int = 1
    last_attempt: int = 1


class OpenRun(Struct, array_like=True):
    run: FullRun
    outcomes: dict[int, str]


class Day(Struct, array_like=True):
    """Counts of one day's runs that the card no longer remembered singly."""

    number: int
    runs: int = 0
    default_runs: int = 0
    flaky: int = 0
    default_flaky: int = 0
    noise: int = 0


class Weighing(Struct, array_like=True):
    evidence: list[Evidence] = []
    excuses: list[Excuse] = []
    enough: str = ""
    noise_hits: int = 0
    noise_runs: int = 0
    failure_chance: float = 0.0
    causes: list[Cause] = []


class Card(Struct, array_like=True):
    project: str
    test_id: str
    sequence: int = 0
    # The last 128 of all environments, oldest first, with KEY_BYTES of `keys` for each.
    runs: list[PlainRun | FullRun] = []
    keys: bytes = b""
    places: list[Place] = []
    days: list[Day] = []
    counted_runs: int = 0
    clean_streak: int = 0
    suite_size: int = 1
    policy_version: int = 0
    owner: str | None = None
    test_file: str | None = None
    backfill: bool = False
    band: Band = "green"
    band_since: int = 0
    rule: str = "stable"
    score: float = 0.0
    score_since: int = 0
    settled_score: float = 0.0
    faults: int = 0
    weighing: Weighing | None = None
    older_evidence: list[Evidence] = []
    summaries: dict[str, str] = {}
    open_runs: dict[str, OpenRun] = {}
    held: bool = False
    held_why: str = ""
    quarantined_since: int | None = None
    release_streak: int | None = None
    released_at: int | None = None
    probation: bool = False
    manual: Order | None = None
    claim: Order | None = None
    verdict: Order | None = None
    commands: list[str] = []
    former_ids: list[str] = []
    renamed_to: str | None = None
    fast_clocks: list[str] = []
