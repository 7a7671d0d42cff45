"""How urgent a cause is, and who should act on it."""

from collections.abc import Iterator
from math import log10

from flakeband.api.words import count
from flakeband.events import Cluster, Route
from flakeband.events.triage import Label
from flakeband.failures.symptoms import symptom
from flakeband.policy import Criticality, Policy
from flakeband.triage.labels import acted_on

MAX_ROUTES = 8
CRITICALITY: dict[Criticality, int] = {"low": 0, "normal": 10, "high": 20, "critical": 30}


def priority(cause: Cluster, criticality: Criticality) -> tuple[int, str]:
    """From 0 to 100. Whatever blocks stands above whatever does not."""
    parts = [
        (CRITICALITY[criticality], f"tests of {criticality} importance"),
        (round(10 * min(log10(cause.failures), 2)), count(cause.failures, "failure")),
        (15 * cause.new, "new"),
        (15 * cause.default_branch, "on the default branch"),
    ]
    points = sum(value for value, _ in parts)
    why = ", ".join(text for value, text in parts if value) or "1 failure"
    if not cause.blocking:
        return points * 19 // 80, f"{why}; blocks nothing"
    return 20 + points, why


def routes(cause: Cluster, policy: Policy) -> list[Route]:
    """With no label, it is routed as a defect. Where a label finds nobody, the lead gets it."""
    found: dict[str, Route] = {}
    labels: list[Label] = acted_on(cause.labels) or ["NEW_BUG"]
    for label in labels:
        people = [Route(who, why) for who, why in _people(label, cause, policy) if who]
        if not people and policy.routing.lead:
            people = [Route(policy.routing.lead, "the lead, as nobody else is named")]
        found |= {route.to: route for route in people if route.to not in found}
    return list(found.values())[:MAX_ROUTES]


def _people(label: Label, cause: Cluster, policy: Policy) -> Iterator[tuple[str | None, str]]:
    owners = [(owner, "owns the test") for owner in cause.test_owners]
    if label in ("REGRESSION", "NEW_BUG"):
        yield from _suspects(cause) or owners
        yield policy.routing.lead, "the lead"
    elif any(each.drift for each in cause.labels if each.label == label):
        yield from owners
        yield policy.routing.lead, "the lead"
    elif label == "FLAKY":
        yield from owners
    elif label == "TEST_BUG":
        yield from owners
        yield policy.routing.qa, "QA"
    else:
        yield from ((policy.bench_owner(board), f"looks after {board}") for board in cause.boards)
        if not cause.boards:
            yield policy.routing.operations, "operations"


def _suspects(cause: Cluster) -> list[tuple[str, str]]:
    authors = [(who, "made the change") for who in cause.authors]
    committers = [(who, "last changed the files involved") for who in cause.committers]
    if not authors:
        return committers
    # Several commits may have come to the default branch since its last job.
    if cause.default_branch and symptom(cause.error_message, cause.stack_trace).product_frames:
        authors += [each for each in committers[:1] if each[0] not in cause.authors]
    return authors
