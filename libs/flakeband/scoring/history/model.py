"""One test's history. Every part of it is bounded.

Each environment has its own, and within it the default branch has its own lane. So neither a wide
matrix nor busy pull requests can push a streak of failures out of it.
"""

from msgspec import Struct, field

from flakeband.scoring.history.day_counts import DayCounts
from flakeband.scoring.history.runs import (
    BRANCH_OFFSET,
    DEFAULT_BRANCH_HASH,
    PASS_LAYOUT,
    Error,
    ExcludedRun,
    Pass,
    Place,
    Position,
    RunFailure,
    Versions,
)


class Lane(Struct, array_like=True, omit_defaults=True, gc=False):
    """The runs of the default branch, or of all other branches, in one environment."""

    # The newest passes, oldest first, in PASS_LAYOUT.
    packed: bytearray = field(default_factory=bytearray)
    runs: int = 0
    clean: int = 0
    # The times of the newest pass and the newest failure that are forgotten.
    pass_forgotten_at: int = -1
    failure_forgotten_at: int = -1
    # The position that follows that failure. From there on, what is no failure was a pass.
    complete_from: Position | None = None

    def passes(self) -> list[Pass]:
        return list(map(Pass._make, PASS_LAYOUT.iter_unpack(self.packed)))

    def find(self, value: bytes, offset: int) -> int | None:
        """Where the first pass begins that has this value in the field at `offset`."""
        found = self.packed.find(value)
        while found >= 0:
            if found % PASS_LAYOUT.size == offset:
                return found - offset
            found = self.packed.find(value, found + 1)
        return None

    def has_branch(self, branch: bytes) -> bool:
        return self.find(branch, BRANCH_OFFSET) is not None

    def pass_at(self, start: int) -> Pass:
        return Pass._make(PASS_LAYOUT.unpack_from(self.packed, start))


class VersionSpan(Struct, array_like=True, gc=False):
    """An environment's runs under one model version and data version."""

    versions: Versions
    # The environment's runs before the first of them.
    runs_before: int
    runs: int = 0
    # The first of them failed in a way not remembered, and the run before it had passed.
    began_with_new_failure: bool = False


class Environment(Struct, array_like=True, omit_defaults=True, gc=False):
    default: Lane = field(default_factory=Lane)
    branches: Lane = field(default_factory=Lane)
    newest_at: int = 0
    # The history's `active_days` at its last run.
    active_day: int = 0
    # The few that ran last, the newest last.
    spans: list[VersionSpan] = []
    # A hash of the versions of the default branch's last run.
    default_versions: int = 0
    # Both oldest first.
    failures: tuple[RunFailure, ...] = ()
    excluded: tuple[ExcludedRun, ...] = ()

    def lane(self, branch: bytes) -> Lane:
        return self.default if branch == DEFAULT_BRANCH_HASH else self.branches

    @property
    def runs(self) -> int:
        return self.default.runs + self.branches.runs

    @property
    def position(self) -> Position:
        default, branches = self.default, self.branches
        return Position(default.runs, branches.runs, default.clean, branches.clean)

    @property
    def complete_since(self) -> int:
        """Every run after this instant is remembered."""
        default, branches = self.default, self.branches
        return max(
            default.pass_forgotten_at,
            default.failure_forgotten_at,
            branches.pass_forgotten_at,
            branches.failure_forgotten_at,
        )


class OpenRun(Struct, array_like=True):
    """A run whose attempts have not all arrived."""

    at: int
    outcomes: dict[int, str] = {}
    errors: list[Error] = []
    clock_offset_ms: float | None = None
    excluded: str | None = None


class History(Struct, array_like=True, omit_defaults=True):
    environments: dict[str, Environment] = {}
    # None is a slot that no pass refers to.
    places: list[Place | None] = []
    runs: int = 0
    newest_at: int = 0
    # Days on which the test ran. A pause or a wrong clock adds no more than one.
    active_days: int = 0
    # Runs that are no longer remembered singly, for the flake rate.
    default_runs: DayCounts = field(default_factory=DayCounts)
    branch_runs: DayCounts = field(default_factory=DayCounts)
    default_flaky: DayCounts = field(default_factory=DayCounts)
    branch_flaky: DayCounts = field(default_factory=DayCounts)
    # A line of text for each remembered signature.
    summaries: dict[str, str] = {}
    open_runs: dict[str, OpenRun] = {}
    # Boards that were flagged when the test last ran on them.
    flagged_boards: list[str] = []
    # Boards or environments whose clocks were found to run far ahead.
    fast_clocks: list[str] = []
    # Some gate has rerun the test. Until then, the rules about reruns are spared.
    was_rerun: bool = False
    passed_alone: bool = False

    def failing_environments(self) -> dict[str, Environment]:
        """Those that remember a failure. The others have no say in any decision."""
        return {name: env for name, env in self.environments.items() if env.failures}
