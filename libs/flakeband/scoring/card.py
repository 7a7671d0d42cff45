"""The scorer's state for one test. Every part of it is bounded.

It is stored as arrays, so a new field goes last and has a default.
"""

from typing import ClassVar, Literal

from msgspec import Struct, field

from flakeband.events import Cause, Evidence, Excuse, Order
from flakeband.events.terms import Band, Reason

STATE_VERSION = 1
REMEMBERED_RUNS = 128
KEY_BYTES = 6
PASS = "."
LETTERS: dict[Reason, str] = {
    "ASSERTION": "A",
    "TIMEOUT": "T",
    "CRASH": "C",
    "DATA_ERROR": "D",
    "ENV_ERR": "E",
    "SYNC_ERR": "S",
}


class Place(Struct, array_like=True, frozen=True, gc=False):
    """Where a run took place."""

    env: str
    model: str | None
    data: str | None
    tier: str | None
    board: str | None
    ambiguous: bool

    @property
    def setting(self) -> tuple[str, str | None, str | None]:
        """Runs can be held against each other only where this is equal."""
        return self.env, self.model, self.data


class Fault(Struct, array_like=True):
    """What a card keeps of a run's failed attempts."""

    # The id of the first attempt that failed with each signature.
    signatures: dict[str, str]
    job_id: str
    branch: str | None
    commit_sha: str | None
    job_url: str | None
    clock_offset_ms: float | None
    kind: Literal["proof", "blip", "echo"] | None = None
    passed_at: int | None = None
    # Part of a break or a drift, and so never evidence.
    explained: bool = False
    # Counted in the noise rate.
    noise: bool = False


class _Run(Struct, array_like=True, gc=False):
    at: int
    # Hashes. Where there is no commit the job stands in; the default branch is 0.
    commit: int
    branch: int
    # An index into the card's places.
    place: int


class PlainRun(_Run, tag=0):
    """A pass at the first attempt. Nearly every run is one, so it stores nothing more."""

    outcomes: ClassVar[str] = PASS
    fault: ClassVar[None] = None
    excluded: ClassVar[None] = None
    attempts: ClassVar[int] = 1
    last_attempt: ClassVar[int] = 1


class FullRun(_Run, tag=1):
    # A letter for each attempt: PASS, or that of its reason.
    outcomes: str = PASS
    fault: Fault | None = None
    # Why the run counts neither for nor against the test.
    excluded: Literal["incident", "board"] | None = None
    attempts: int = 1
    last_attempt: int = 1


Run = PlainRun | FullRun


class OpenRun(Struct, array_like=True):
    """A run whose attempts have not all arrived."""

    run: FullRun
    outcomes: dict[int, str]


class Day(Struct, array_like=True, gc=False):
    """Counts of one day's runs that the card no longer remembers singly."""

    number: int
    runs: int = 0
    default_runs: int = 0
    flaky: int = 0
    default_flaky: int = 0
    noise: int = 0
    noise_failures: int = 0


class Weighing(Struct, array_like=True):
    """What the evidence came to when it was last weighed."""

    evidence: list[Evidence] = []
    excuses: list[Excuse] = []
    # Why the evidence is enough for quarantine; empty if it is not.
    enough: str = ""
    noise_hits: int = 0
    noise_runs: int = 0
    # The chance that noise alone fails every attempt of a run.
    failure_chance: float = 0.0
    # Broken, or in drift.
    causes: list[Cause] = []
    last_noise_at: int | None = None
    # Commits on which a pass would be proof.
    unproven_commits: list[int] = []
    # The card's, at the time.
    sequence: int = 0


class Card(Struct, array_like=True):
    project: str
    test_id: str
    sequence: int = 0
    # Oldest first, with `keys` in step: KEY_BYTES for each.
    runs: list[Run] = []
    keys: bytearray = field(default_factory=bytearray)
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
    # Remembered runs that count and have a fault.
    faults: int = 0
    # None for a test with nothing to weigh, which is most of them.
    weighing: Weighing | None = None
    older_evidence: list[Evidence] = []
    summaries: dict[str, str] = {}
    open_runs: dict[str, OpenRun] = {}
    # Held by the rules. A manual hold is in `manual`.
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
    # Boards or environments whose clocks were found to run far ahead.
    fast_clocks: list[str] = []

    @property
    def quarantined(self) -> bool:
        return self.band in ("orange", "red")

    @property
    def watched(self) -> bool:
        """Whether every run changes something that a reader of the scorecard cares about."""
        return (
            self.band != "green"
            or self.score > 0
            or self.probation
            or (self.weighing is not None and bool(self.weighing.causes))
        )

    def counted(self) -> list[Run]:
        return [run for run in self.runs if run.excluded is None]

    def now(self) -> int:
        """The card's idea of the present. A few runs from a wrong clock do not move it."""
        return self.runs[-min(len(self.runs), 3)].at if self.runs else 0
