"""The scorer's state for one test. It is stored as arrays, so a new field needs an upgrade."""

from msgspec import Struct, field

from flakeband.policy import Policy
from flakeband.scoring.assessment import Assessment, assess
from flakeband.scoring.findings import Findings
from flakeband.scoring.history.model import History
from flakeband.scoring.status import Status


class TestState(Struct, array_like=True, omit_defaults=True, dict=True):
    __test__ = False  # pytest would take it for a class of tests

    project: str
    test_id: str
    history: History = field(default_factory=History)
    status: Status = field(default_factory=Status)
    # Counts the runs and commands that changed it.
    sequence: int = 0
    suite_size: int = 1
    policy_version: int = 0
    owner: str | None = None
    test_file: str | None = None
    test_blob: str | None = None
    backfill: bool = False
    # The ids of the last commands, so that one which comes again changes nothing.
    commands: list[str] = []
    former_ids: list[str] = []
    renamed_to: str | None = None

    def assessment(self, policy: Policy) -> Assessment:
        """The last findings stay beside the state in memory, and are never stored."""
        memory: dict[str, Findings] = self.__dict__
        kept = self.status.kept_evidence or ()
        assessment = assess(self.history, kept, policy, memory.get("findings"))
        memory["findings"] = assessment.findings
        return assessment
