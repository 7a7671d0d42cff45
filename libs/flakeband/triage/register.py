"""The step that remembers a project's causes, so that each keeps its id from job to job."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct, field

from flakeband.events import (
    Cluster,
    Correction,
    Event,
    Finding,
    Job,
    LabelModel,
    Sighting,
)
from flakeband.job_events import name_hash, passed_hashes
from flakeband.policy import Policies
from flakeband.stored_state import StateFormat
from flakeband.triage.causes import Group, Labeller, groups_of, settled, symptom_of
from flakeband.triage.clustering import marks
from flakeband.triage.labels import acted_on, by_rules, corrected
from flakeband.triage.project import Seen

MAX_CAUSES = 1_000
MAX_KEYS = 16
MAX_TESTS = 200_000
WATCHED_TESTS = 8
# A cause comes and goes once it has left the default branch this often, each time soon.
BRIEF_SPELLS, BRIEF_JOBS = 2, 2
MAX_ANNOUNCED = 20


class Known(Struct, array_like=True):
    first_seen: Sighting
    # Hashes of its signatures and marks.
    keys: list[int] = []
    jobs: int = 0
    # Where it stands on the default branch: some of its tests, their environment, and how many
    # jobs have had it since they last passed there.
    tests: list[int] = []
    env: str = ""
    spell: int = 0
    brief_spells: int = 0
    passed_on_retry: int = 0
    correction: Correction | None = None


class Register(Struct, array_like=True):
    seen: Seen = field(default_factory=Seen)
    # The most lately seen stand last.
    causes: dict[str, Known] = {}
    # Hashes of the tests that have passed, likewise.
    passed: dict[int, None] = {}
    model: LabelModel | None = None


STATE = StateFormat("causes", Register)


def step(
    register: Register | None,
    event: Job | Correction | LabelModel,
    policies: Policies,
    labeller_of: Callable[[LabelModel], Labeller],
) -> tuple[Register, Sequence[Event]]:
    register = register or Register()
    if isinstance(event, LabelModel):
        if register.model is None or event.at >= register.model.at:
            register.model = event
        return register, ()
    if isinstance(event, Correction):
        known = register.causes.get(event.cause_id)
        if known and (known.correction is None or event.at >= known.correction.at):
            known.correction = event
        return register, ()
    if not register.seen.admits(event):
        return register, ()
    policy = policies(event.project, event.policy_version)
    groups = groups_of(event, policy) if event.failures else []
    labeller = labeller_of(register.model) if groups and register.model else by_rules
    _recognise(register, groups, event, labeller)
    _note_passes(register, event)
    causes = [group.cause for group in settled(groups, policy)]
    news = [_announcement(cause) for cause in causes if _is_news(cause)]
    return register, [*causes, *news[:MAX_ANNOUNCED]]


def _recognise(register: Register, groups: list[Group], job: Job, labeller: Labeller) -> None:
    if not groups:
        return
    index = {key: name for name, known in register.causes.items() for key in known.keys}
    taken: set[str] = set()
    # Where one cause has come apart, its larger part keeps the id.
    for cause, failures in sorted(groups, key=lambda group: -group.cause.failures):
        failure = symptom_of(cause)
        keys = [name_hash(key) for key in (*marks(failure), *(f.signature for f in failures))]
        votes = Counter(index[key] for key in keys if key in index and index[key] not in taken)
        name = votes.most_common(1)[0][0] if votes else cause.cause_id
        while name in taken:
            name += "+"
        taken.add(name)
        sighting = Sighting(
            at=job.started_at, job_id=job.job_id, commit_sha=job.commit_sha, branch=job.branch
        )
        known = register.causes[name] = register.causes.pop(name, Known(sighting))
        known.keys = list(dict.fromkeys([*keys, *known.keys]))[:MAX_KEYS]
        known.first_seen = min(known.first_seen, sighting, key=lambda seen: seen.at)
        cause.cause_id = name
        _add_history(cause, known, [name_hash(f.test_id) for f in failures], register, job)
        correction = known.correction
        cause.labels = corrected(correction) if correction else labeller(failure, cause.facts)
    _forget_oldest(register.causes)


def _add_history(
    cause: Cluster, known: Known, tests: list[int], register: Register, job: Job
) -> None:
    retried = "passed_on_retry" in cause.facts
    known.jobs += 1
    known.passed_on_retry += retried
    if not retried and "known_flake" not in cause.facts and 2 * known.passed_on_retry > known.jobs:
        cause.facts.append("known_flake")
    if job.default_branch and not retried:
        known.tests, known.env, known.spell = tests[:WATCHED_TESTS], job.env_id, known.spell + 1
    if known.spell > BRIEF_JOBS:
        # It has stayed, so whatever it was before, it is no flake now.
        known.brief_spells = 0
        cause.facts = [fact for fact in cause.facts if fact != "known_flake"]
    elif known.brief_spells >= BRIEF_SPELLS:
        cause.facts.append("comes_and_goes")
    if any(test in register.passed for test in tests):
        cause.facts.append("used_to_pass")
    elif register.passed:  # in a project's first job, no test has had the chance
        cause.facts.append("never_passed")
    arrives = job.default_branch and not (retried or known.spell > 1)
    cause.new = known.jobs == 1 or arrives
    cause.first_seen, cause.jobs = known.first_seen, known.jobs


def _note_passes(register: Register, job: Job) -> None:
    passed = dict.fromkeys(passed_hashes(job))
    register.passed |= passed
    if len(register.passed) > MAX_TESTS:
        older = [test for test in register.passed if test not in passed]
        register.passed = dict.fromkeys([*older[len(older) // 2 :], *passed][-MAX_TESTS:])
    if not job.default_branch:
        return
    for known in register.causes.values():
        if known.spell and known.env == job.env_id and all(t in passed for t in known.tests):
            known.brief_spells += known.spell <= BRIEF_JOBS
            known.spell = 0


def _forget_oldest(causes: dict[str, Known]) -> None:
    """What a person has corrected is kept longest."""
    if (excess := len(causes) - MAX_CAUSES) > 0:
        for name in sorted(causes, key=lambda name: causes[name].correction is not None)[:excess]:
            del causes[name]


def _is_news(cause: Cluster) -> bool:
    """A branch's author sees the gate's summary, and a flake or an incident has its own notice."""
    return (
        cause.new
        and cause.default_branch
        and cause.blocking > 0
        and "FLAKY" not in acted_on(cause.labels)
        and not {"incident", "flagged_board"} & set(cause.facts)
    )


def _announcement(cause: Cluster) -> Finding:
    label = f"{cause.labels[0].label}, " if cause.labels else ""
    tests = cause.tests[0] + (f" and {cause.failures - 1:,} more" if cause.failures > 1 else "")
    commit = f" at {cause.commit_sha[:10]}" if cause.commit_sha else ""
    before = f"; seen in {cause.jobs:,} jobs so far" if cause.jobs > 1 else ""
    return Finding(
        finding_id=f"cause/{cause.job_key}/{cause.cause_id}",
        project=cause.project,
        kind="new_cause",
        at=cause.at,
        summary=f"{cause.summary} ({label}in {tests}{commit}{before})",
        owners=[route.to for route in cause.routes],
        job_id=cause.job_id,
        job_url=cause.job_url,
        tests=cause.failures,
        backfill=cause.backfill,
    )
