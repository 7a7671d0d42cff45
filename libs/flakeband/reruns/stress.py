"""`--stress-changed`: repeat the tests of the files that a change edits, though they passed."""

from collections.abc import Sequence

from flakeband.changes import Change
from flakeband.events import Attempt, QuarantineList
from flakeband.events.terms import Status
from flakeband.reruns.job import Rerunner, StoppedError, refusals, trial, unrepeatable
from flakeband.reruns.model import STRESS_RULE, Experiment, Settlement, Step, Tried
from flakeband.reruns.record import Record
from flakeband.reruns.wording import counted

# A test that fails this often with no pass may need the tests that came before it.
TRIES_APART = 3
# The rate that is said to be missed would pass every repeat by this chance.
MISS_CHANCE = 0.05

Statuses = dict[str, list[Status]]


def stress_changed(
    attempts: Sequence[Attempt],
    listing: QuarantineList,
    change: Change,
    rerunner: Rerunner,
    record: Record,
) -> tuple[list[Settlement], list[str]]:
    """The tests that flaked, and notes on what the repeats did and did not show."""
    edited = [a for a in attempts if change.edited_test_file(a.test_id, a.test_file)]
    settled_by_reruns = {attempt.test_id for attempt in edited if attempt.status == "fail"}
    settled_by_reruns -= {attempt.test_id for attempt in edited if attempt.status == "pass"}
    ran = dict.fromkeys(a.test_id for a in edited if a.status != "skip")
    refusal = refusals(attempts, listing, rerunner)
    reasons = {test: refusal(test) for test in ran if test not in settled_by_reruns}
    seen: Statuses = {test: [] for test, reason in reasons.items() if not reason}
    notes = [f"`{test}` was not repeated: {reason}." for test, reason in reasons.items() if reason]

    def repeat(after: Sequence[str], subjects: Sequence[str]) -> None:
        experiment = Experiment("stress", (*after, *subjects), tuple(subjects))
        results = record.add(experiment, rerunner.run(experiment))
        for test in subjects:
            seen[test].append(trial(Step("stress"), results.get(test, []), listing).status)

    rounds, stopped = listing.policy.reruns.stress, ""
    try:
        for _ in range(rounds):
            if (tests := [t for t in seen if not _never_passes(seen[t])]) and not _flaked(seen):
                repeat([], tests)
        for test in [test for test in seen if _never_passes(seen[test])]:
            before = rerunner.before(test)
            if not before or unrepeatable(before, test, attempts, listing, rerunner):
                continue
            repeat(before, [test])
            if seen[test][-1] == "pass":  # so it needs them, and failing apart was no flake
                seen[test] = ["pass"]
                while len(seen[test]) < rounds and not _flaked(seen):
                    repeat(before, [test])
    except StoppedError as error:
        stopped = f"; then {error}"
    flaky = [_blocks(test, statuses) for test, statuses in seen.items() if "fail" in statuses]
    if not flaky:
        notes.append(_what_it_could_miss(seen, stopped))
    return flaky, notes


def _never_passes(statuses: list[Status]) -> bool:
    return statuses == ["fail"] * TRIES_APART


def _flaked(seen: Statuses) -> bool:
    return any("fail" in statuses and "pass" in statuses for statuses in seen.values())


def _blocks(test: str, statuses: list[Status]) -> Settlement:
    runs, failures = len(statuses) - statuses.count("skip"), statuses.count("fail")
    return Settlement(
        test_id=test,
        rule=STRESS_RULE,
        why=f"This change edits its file. It passed in the suite, and failed in {failures} of "
        f"{counted(runs, 'repeat')}: it is flaky. `flakeband diagnose` can look for why.",
        excused=False,
        result="blocked",
        tried=[Tried(purpose="stress", runs=runs, failures=failures)],
    )


def _what_it_could_miss(seen: Statuses, stopped: str) -> str:
    if not seen:
        return "The change edits no file with a test to repeat."
    tests = f"{counted(len(seen), 'test')} in the files that this change edits"
    if not (passes := min(statuses.count("pass") for statuses in seen.values())):
        return f"Not all of the {tests} could be repeated{stopped}. Any flake could be missed."
    return (
        f"{tests} passed {counted(passes, 'repeat')}{stopped}. A test that fails in under "
        f"{1 - MISS_CHANCE ** (1 / passes):.0%} of its runs could have been missed."
    )
