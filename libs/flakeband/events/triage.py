"""A job's failures by cause, and what people and models say about them."""

from typing import Literal

from msgspec import Struct

from flakeband.events.terms import Count, Instant, Reason

Label = Literal["INFRASTRUCTURE", "ENVIRONMENT", "FLAKY", "REGRESSION", "NEW_BUG", "TEST_BUG"]
LABEL_NAMES: dict[Label, str] = {
    "INFRASTRUCTURE": "Infrastructure",
    "ENVIRONMENT": "Environment",
    "FLAKY": "Flaky",
    "REGRESSION": "Regression",
    "NEW_BUG": "New bug",
    "TEST_BUG": "Test bug",
}
# What history, or the job itself, shows about a cause. Text cannot tell any of these.
Fact = Literal[
    "passed_on_retry",
    "known_flake",
    "comes_and_goes",
    "used_to_pass",
    "never_passed",
    "incident",
    "flagged_board",
    "test_changed",
]


class Labelled(Struct, frozen=True):
    label: Label
    confidence: float
    evidence: str
    source: Literal["rules", "model", "person"] = "rules"
    # Drift is `ENVIRONMENT` with this set, since release 1's programs refuse any further label.
    drift: bool = False


class ErrorCount(Struct, frozen=True):
    text: str
    failures: Count


class Route(Struct, frozen=True):
    """Someone who should act, and why it is they."""

    to: str
    why: str


class Sighting(Struct, kw_only=True, frozen=True, omit_defaults=True):
    at: Instant
    job_id: str
    commit_sha: str | None = None
    branch: str | None = None


class Cluster(Struct, kw_only=True):
    """The failures of one job that seem to share a cause. `cause_id` lasts from job to job."""

    project: str
    job_id: str
    job_key: str
    cause_id: str
    at: Instant
    # One line of the error.
    summary: str
    fail_reason: Reason
    # The most confident first. Empty where only history could tell, and there is none.
    labels: list[Labelled] = []
    facts: list[Fact] = []
    # From 0 to 100, and the same in words.
    priority: Count = 0
    priority_why: str = ""
    routes: list[Route] = []
    # How many runs it hit, how many of those blocked, and the first hundred of its tests.
    failures: Count = 0
    blocking: Count = 0
    tests: list[str] = []
    # Never seen before, or just come to the default branch, or back there after its tests passed.
    new: bool = False
    first_seen: Sighting | None = None
    # Jobs that have had it, this one included.
    jobs: Count = 1
    # Of one failure that stands for the rest.
    error_message: str | None = None
    stack_trace: str | None = None
    test_owners: list[str] = []
    committers: list[str] = []
    boards: list[str] = []
    branch: str | None = None
    commit_sha: str | None = None
    default_branch: bool = True
    job_url: str | None = None
    backfill: bool = False
    # Its commonest lines of error, and how many different ones it has.
    errors: list[ErrorCount] = []
    distinct_errors: Count = 0
    # Who made the change that brought it.
    authors: list[str] = []
    # The change is known, edits none of its tests, and they are not known to be broken without it.
    tests_untouched: bool = False
    # The versions that changed under its tests, such as "model 1 became model 2".
    drift: str | None = None
    # Hashes by which its failures are known again, four bytes each.
    keys: bytes | None = None


class Correction(Struct, kw_only=True):
    """A person's labels for a cause. They hold in later jobs too, and models learn from them."""

    correction_id: str
    project: str
    cause_id: str
    # Empty to withdraw the correction before it.
    labels: list[Label]
    at: Instant
    actor: str
    reason: str = ""
    # The cause's, as the person saw it.
    summary: str = ""
    keys: bytes | None = None


class CorrectedCause(Struct, kw_only=True):
    """What a gate needs of a correction."""

    cause_id: str
    labels: list[Label]
    at: Instant
    why: str = ""
    keys: bytes | None = None


class LabelModel(Struct, kw_only=True):
    """What labels a project's causes from now on."""

    model_id: str
    project: str
    kind: Literal["rules", "light", "encoder"]
    at: Instant
    actor: str
    # light: the whole model, as JSON. An encoder is a folder named `model_id` on the worker.
    weights: str = ""
