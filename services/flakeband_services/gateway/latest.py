"""The newest quarantine entries, policies and suites, in memory, so that gates need no history."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from flakeband.events import Event, PolicyVersion, QuarantineEntry, QuarantineList, Suite
from flakeband.policy import Policy, parse_policy

TOPICS = ("quarantine", "policies", "suites")


class Latest:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entries: dict[str, dict[str, QuarantineEntry]] = defaultdict(dict)
        # Kept for tests that have left the list too, or a redelivery would put them back.
        self._sequences: dict[tuple[str, str], int] = {}
        self._versions: dict[str, dict[int, PolicyVersion]] = defaultdict(dict)
        self._policies: dict[str, tuple[int, Policy]] = {}
        self._suites: dict[str, Suite] = {}
        self._encoded: dict[str, bytes] = {}

    def apply(self, events: Sequence[Event]) -> None:
        with self._lock:
            for event in events:
                if isinstance(event, QuarantineEntry):
                    self._apply_entry(event)
                elif isinstance(event, PolicyVersion):
                    self._versions[event.project][event.version] = event
                    self._policies.pop(event.project, None)
                elif isinstance(event, Suite):
                    if event.sequence >= self.suite(event.project).sequence:
                        self._suites[event.project] = event
                else:
                    continue
                self._encoded.pop(event.project, None)

    def _apply_entry(self, entry: QuarantineEntry) -> None:
        key = entry.project, entry.test_id
        if entry.sequence < self._sequences.get(key, 0):
            return
        self._sequences[key] = entry.sequence
        if entry.listed:
            self._entries[entry.project][entry.test_id] = entry
        else:
            self._entries[entry.project].pop(entry.test_id, None)

    def projects(self) -> set[str]:
        with self._lock:
            return {*self._versions, *self._suites, *self._entries}

    def entry(self, project: str, test_id: str) -> QuarantineEntry | None:
        return self._entries.get(project, {}).get(test_id)

    def entries(self, project: str) -> list[QuarantineEntry]:
        with self._lock:
            return [entry for _, entry in sorted(self._entries.get(project, {}).items())]

    def overdue(self, project: str) -> list[QuarantineEntry]:
        """Escalated, and still without what the deadline was for: red a verdict, orange a claim."""
        return [
            entry
            for entry in self.entries(project)
            if entry.escalated and not entry.verdict and (entry.band == "red" or not entry.claim)
        ]

    def suite(self, project: str) -> Suite:
        return self._suites.get(project) or Suite(project=project)

    def stored_policy(self, project: str, version: int) -> PolicyVersion | None:
        return self._versions.get(project, {}).get(version)

    def policy(self, project: str) -> tuple[int, Policy]:
        """The version in force; 0 is the default policy."""
        with self._lock:
            versions = self._versions.get(project)
            if not versions:
                return 0, Policy()
            if project not in self._policies:
                newest = versions[max(versions)]
                self._policies[project] = newest.version, parse_policy(newest.text)
            return self._policies[project]

    def listing(self, project: str) -> bytes:
        """The `QuarantineList` as JSON. Every CI job asks for it, so it is encoded once."""
        with self._lock:
            if project in self._encoded:
                return self._encoded[project]
            version, policy = self.policy(project)
            suite = self.suite(project)
            encoded = msgspec.json.encode(
                QuarantineList(
                    project=project,
                    policy=policy,
                    policy_version=version,
                    suite_size=suite.size,
                    flagged_boards=[board.hardware_id for board in suite.boards if board.flagged],
                    entries=self.entries(project),
                    usual_runs=suite.usual_runs,
                )
            )
            if project in self.projects():
                self._encoded[project] = encoded
            return encoded
