"""A job's failures as a few causes, each labelled, ranked and routed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from flakeband.changes import Change
from flakeband.events import Cluster, CorrectedCause, ErrorCount, Job, JobFailure, Labelled
from flakeband.events.triage import Fact
from flakeband.failures.symptoms import Symptom, symptom
from flakeband.job_events import pack_hashes, unpack_hashes
from flakeband.policy import Policy
from flakeband.triage import routing
from flakeband.triage.clustering import Text, cluster
from flakeband.triage.corrections import labels_of
from flakeband.triage.drift import drift_of
from flakeband.triage.identity import Member, covering_keys, members_of
from flakeband.triage.labels import by_rules, in_view_of_the_change

NAMED_TESTS = 100
NAMED_PEOPLE = 3
NAMED_ERRORS = 5
NO_TEXT = "no error text"

Labeller = Callable[[Symptom, Collection[Fact]], list[Labelled]]


class Group(NamedTuple):
    cause: Cluster
    members: list[Member]


def grouped(
    job: Job,
    policy: Policy,
    labeller: Labeller = by_rules,
    corrections: Sequence[CorrectedCause] = (),
) -> list[Group]:
    """The causes as far as the job alone can tell, the most urgent first."""
    groups = groups_of(job, policy, corrections)
    for group in groups:
        group.cause.labels = group.cause.labels or labels_for(group.cause, labeller)
    return settled(groups, policy)


def groups_of(job: Job, policy: Policy, corrections: Sequence[CorrectedCause] = ()) -> list[Group]:
    """Causes with no priority or routes yet, and with labels only where a person gave them.

    What a person has labelled is set apart first, whatever else fails in the job. So it is neither
    lost in a larger cause, nor lends that one its label. `corrections` has the newest first.
    """
    ranks: dict[int, int] = {}
    for rank, correction in enumerate(corrections):
        ranks = dict.fromkeys(unpack_hashes(correction.keys), rank) | ranks
    corrected: dict[int, list[Member]] = {}
    others = []
    for member in members_of(job.failures):
        if found := [ranks[key] for key in member.found_by if key in ranks]:
            corrected.setdefault(min(found), []).append(member)
        else:
            others.append(member)
    groups = []
    for rank, members in corrected.items():
        cause = _describe(job, members, policy)
        cause.cause_id, cause.labels = corrections[rank].cause_id, labels_of(corrections[rank])
        groups.append(Group(cause, members))
    taken = {correction.cause_id for correction in corrections}
    for members in _clustered(others):
        cause = _describe(job, members, policy)
        cause.cause_id = unused_id(cause.cause_id, taken)
        groups.append(Group(cause, members))
    return groups


def labels_for(cause: Cluster, labeller: Labeller = by_rules) -> list[Labelled]:
    return in_view_of_the_change(labeller(symptom_of(cause), cause.facts), cause)


def unused_id(wanted: str, taken: set[str]) -> str:
    """Adds it to `taken`."""
    while wanted in taken:
        wanted += "+"
    taken.add(wanted)
    return wanted


def settled(groups: list[Group], policy: Policy) -> list[Group]:
    """Give labelled causes their priority and routes, and put them in order."""
    for cause, members in groups:
        levels = {policy.for_test(m.failure.test_id).criticality or "normal" for m in members}
        criticality = max(levels, key=routing.CRITICALITY.__getitem__)
        cause.priority, cause.priority_why = routing.priority(cause, criticality)
        cause.routes = routing.routes(cause, policy)
    return sorted(groups, key=lambda g: (-g.cause.priority, -g.cause.failures, g.cause.cause_id))


def symptom_of(cause: Cluster) -> Symptom:
    """The producer's word for the reason wins over what the text suggests."""
    return symptom(cause.error_message, cause.stack_trace)._replace(reason=cause.fail_reason)


def _clustered(members: list[Member]) -> Iterable[list[Member]]:
    texts: dict[tuple[str, str], Text] = {}
    for member in members:
        if any(member.text):
            texts.setdefault((member.failure.signature, member.target), member.text)
    numbers = dict(zip(texts, cluster(list(texts.values())), strict=True))
    groups: dict[int | str, list[Member]] = {}
    for member in members:
        signature = member.failure.signature
        groups.setdefault(numbers.get((signature, member.target), signature), []).append(member)
    return groups.values()


def _describe(job: Job, members: list[Member], policy: Policy) -> Cluster:
    signatures: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for member in members:
        signatures[member.failure.signature] += member.runs
        errors[member.error or NO_TEXT] += member.runs
    typical = min(members, key=lambda m: (-signatures[m.failure.signature], m.failure.signature))
    name = f"{typical.names[-1]} {typical.target}".rstrip()
    failures = [member.failure for member in members]
    facts = _facts(job, failures)
    broken = _most(failures, lambda failure: failure.broken)
    known_files = bool(job.changed_files) and _most(failures, lambda failure: failure.test_file)
    ungated = job.blocked is None and job.known_flakes > 0
    owners = [name for f in failures for name in _owners(f, policy)]
    return Cluster(
        project=job.project,
        job_id=job.job_id,
        job_key=job.job_key,
        cause_id=blake2b(name.encode(), digest_size=6).hexdigest(),
        at=job.started_at,
        summary=typical.error or NO_TEXT,
        fail_reason=typical.failure.fail_reason,
        facts=facts,
        failures=errors.total(),
        blocking=sum(
            1 + f.unlisted
            for f in failures
            if not (f.passed_on_retry or f.excused or (ungated and f.known_flake))
        ),
        tests=list(dict.fromkeys(failure.test_id for failure in failures))[:NAMED_TESTS],
        error_message=typical.text[0],
        stack_trace=typical.text[1],
        test_owners=_commonest(owners),
        committers=_commonest(who for failure in failures for who in failure.committers),
        boards=_commonest(failure.hardware_id for failure in failures),
        branch=job.branch,
        commit_sha=job.commit_sha,
        default_branch=job.default_branch,
        job_url=job.job_url,
        backfill=job.backfill,
        errors=[ErrorCount(*each) for each in errors.most_common(NAMED_ERRORS)],
        distinct_errors=len(errors),
        authors=[] if broken else job.authors[:NAMED_PEOPLE],
        tests_untouched=known_files and not broken and "test_changed" not in facts,
        drift=drift_of(members),
        keys=pack_hashes(covering_keys(members)),
    )


def _owners(failure: JobFailure, policy: Policy) -> list[str]:
    """A line of CODEOWNERS may name several. A person's name may hold a space."""
    owner = policy.for_test(failure.test_id).owner or failure.test_owner or ""
    return owner.split() if all("@" in name for name in owner.split()) else [owner]


def _facts(job: Job, failures: list[JobFailure]) -> list[Fact]:
    """One flaky test among many that fail for good must not make their cause flaky."""
    edited = Change(frozenset(job.changed_files)).edited_test_file
    shown_by: dict[Fact, Callable[[JobFailure], object]] = {
        "passed_on_retry": lambda f: f.passed_on_retry,
        "known_flake": lambda f: f.known_flake,
        "incident": lambda f: f.incident,
        "flagged_board": lambda f: f.board_flagged,
        "test_changed": lambda f: edited(f.test_id, f.test_file),
    }
    return [fact for fact, shows in shown_by.items() if _most(failures, shows)]


def _most(failures: list[JobFailure], holds: Callable[[JobFailure], object]) -> bool:
    return sum((1 + f.unlisted) * (1 if holds(f) else -1) for f in failures) > 0


def _commonest(names: Iterable[str | None]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common(NAMED_PEOPLE)]
