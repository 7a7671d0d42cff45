"""Every version of every project's policy, as processors look them up."""

from collections.abc import Sequence

from flakeband.errors import FlakebandError
from flakeband.events import Event, PolicyVersion
from flakeband.policy import Policy, parse_policy


class PolicyBook:
    """A policy is durable before any event names it.

    So a runtime reads the policies topic to its end after it takes a batch and before it steps,
    and a version that is missing even then does not exist.
    """

    def __init__(self) -> None:
        self._texts: dict[tuple[str, int], str] = {}
        self._parsed: dict[tuple[str, int], Policy] = {}
        self._newest: dict[str, int] = {}
        self._default = Policy()

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            assert isinstance(event, PolicyVersion)
            self._texts[event.project, event.version] = event.text
            self._parsed.pop((event.project, event.version), None)
            self._newest[event.project] = max(event.version, self._newest.get(event.project, 0))

    def require(self, event: Event) -> None:
        """Scoring under another policy than the one that the event names would be a guess."""
        version = getattr(event, "policy_version", 0)
        if version and (getattr(event, "project", ""), version) not in self._texts:
            raise FlakebandError(f"its policy version, {version}, does not exist")

    def __call__(self, project: str, version: int) -> Policy:
        version = version or self._newest.get(project, 0)
        if not version:
            return self._default
        key = project, version
        if key not in self._parsed:
            self._parsed[key] = parse_policy(self._texts[key])
        return self._parsed[key]
