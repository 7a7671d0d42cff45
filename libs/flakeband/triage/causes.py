"""A job's failures as a few causes, each labelled, ranked and routed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from typing import NamedTuple

from flakeband.changes import Change
from flakeband.events import Cluster, Job, JobFailure, Labelled
from flakeband.events.triage import Fact
from flakeband.failures.signature import headline
from flakeband.policy import Policy
from flakeband.triage import routing
from flakeband.triage.clustering import Text, cluster
from flakeband.triage.labels import by_rules
from flakeband.triage.symptoms import Symptom, symptom

NAMED_TESTS = 100
NAMED_PEOPLE = 3

Labeller = Callable[[Symptom, Collection[Fact]], list[Labelled]]


class Group(NamedTuple):
    cause: Cluster
    failures: list[JobFailure]


def grouped(job: Job, policy: Policy, labeller: Labeller = by_rules) -> list[Group]:
    """The causes as far as the job alone can tell, the most urgent first."""
    groups = groups_of(job, policy)
    for group in groups:
        group.cause.labels = labeller(symptom_of(group.cause), group.cause.facts)
    return settled(groups, policy)


def groups_of(job: Job, policy: Policy) -> list[Group]:
    """Causes with no labels, priority or routes yet."""
    texts: dict[str, Text] = {}
    for failure in job.failures:
        if failure.error_message or failure.stack_trace:
            texts.setdefault(failure.signature, (failure.error_message, failure.stack_trace))
    numbers = dict(zip(texts, cluster(list(texts.values())), strict=True))
    members: dict[int | str, list[JobFailure]] = {}
    for failure in job.failures:
        members.setdefault(numbers.get(failure.signature, failure.signature), []).append(failure)
    return [Group(_describe(job, each, texts, policy), each) for each in members.values()]


def settled(groups: list[Group], policy: Policy) -> list[Group]:
    """Give labelled causes their priority and routes, and put them in order."""
    for cause, failures in groups:
        levels = {policy.for_test(f.test_id).criticality or "normal" for f in failures}
        criticality = max(levels, key=routing.CRITICALITY.__getitem__)
        cause.priority, cause.priority_why = routing.priority(cause, criticality)
        cause.routes = routing.routes(cause, policy)
    return sorted(groups, key=lambda g: (-g.cause.priority, -g.cause.failures, g.cause.cause_id))


def symptom_of(cause: Cluster) -> Symptom:
    """The producer's word for the reason wins over what the text suggests."""
    return symptom(cause.error_message, cause.stack_trace)._replace(reason=cause.fail_reason)


def _describe(
    job: Job, failures: list[JobFailure], texts: dict[str, Text], policy: Policy
) -> Cluster:
    counts = Counter(failure.signature for failure in failures)
    typical = min(failures, key=lambda failure: (-counts[failure.signature], failure.signature))
    message, stack = texts.get(typical.signature, (None, None))
    ungated = job.blocked is None and job.known_flakes > 0
    owners = [name for f in failures for name in _owners(f, policy)]
    return Cluster(
        project=job.project,
        job_id=job.job_id,
        job_key=job.job_key,
        cause_id=blake2b(typical.signature.encode(), digest_size=6).hexdigest(),
        at=job.started_at,
        summary=headline(message, stack) or "no error text",
        fail_reason=typical.fail_reason,
        facts=_facts(job, failures),
        failures=len(failures),
        blocking=sum(
            not (f.passed_on_retry or f.excused or (ungated and f.known_flake)) for f in failures
        ),
        tests=list(dict.fromkeys(failure.test_id for failure in failures))[:NAMED_TESTS],
        error_message=message,
        stack_trace=stack,
        test_owners=_commonest(owners),
        committers=_commonest(who for failure in failures for who in failure.committers),
        boards=_commonest(failure.hardware_id for failure in failures),
        branch=job.branch,
        commit_sha=job.commit_sha,
        default_branch=job.default_branch,
        job_url=job.job_url,
        backfill=job.backfill,
    )


def _owners(failure: JobFailure, policy: Policy) -> list[str]:
    """A line of CODEOWNERS may name several. A person's name may hold a space."""
    owner = policy.for_test(failure.test_id).owner or failure.test_owner or ""
    return owner.split() if all("@" in name for name in owner.split()) else [owner]


def _facts(job: Job, failures: list[JobFailure]) -> list[Fact]:
    """One flaky test among many that fail for good must not make their cause flaky."""
    edited = Change(frozenset(job.changed_files)).edited_test_file
    shown_by: dict[Fact, int] = {
        "passed_on_retry": sum(f.passed_on_retry for f in failures),
        "known_flake": sum(f.known_flake for f in failures),
        "incident": sum(f.incident for f in failures),
        "flagged_board": sum(f.board_flagged for f in failures),
        "test_changed": sum(bool(edited(f.test_id, f.test_file)) for f in failures),
    }
    return [fact for fact, count in shown_by.items() if 2 * count > len(failures)]


def _commonest(names: Iterable[str | None]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common(NAMED_PEOPLE)]
