"""Find why a test flakes, by changing one thing at a time."""

from collections.abc import Sequence

from msgspec.structs import replace

from flakeband.diagnosis.model import Diagnosis, Kind, Search, Subject, Tally, Trial
from flakeband.diagnosis.narrowing import narrow

_HASH_SEEDS = 8
_REPEATS = 50
_UNDER_LOAD = 10
# Failures under load that, after none in all the repeats, are no longer chance.
_LOAD_FAILURES = 3

History = Sequence[tuple[Trial, Tally]]


def next_step(subject: Subject, history: History) -> Trial | Diagnosis:
    """The trial to make after these, or what they show."""
    search = _search(subject)
    try:
        trial = next(search)
        for _, tally in history:
            trial = search.send(tally)
    except StopIteration as end:
        found: Diagnosis | None = end.value
        return found or unfinished(subject, history, "")
    return trial


def unfinished(subject: Subject, history: History, why: str) -> Diagnosis:
    """What can be said when no cause was pinned down. `why` the search ended early, if it did."""
    results = [failed for _, tally in history for failed in tally.failed]
    tried = ", ".join(dict.fromkeys(t.how for t, _ in history if "of those" not in t.how))
    failing = [trial for trial, tally in history if any(tally.failed)]
    alone = Trial(seeds=subject.seeds)
    if not results:
        sentence = f"It never ran: {why or 'it was skipped, or its runner did not find it'}."
        return Diagnosis(kind="not_reproduced", sentence=sentence, failing=alone)
    ended = f"; then {why}" if why else ""
    if not failing:
        sentence = f"It passed all {len(results)} times: {tried}{ended}."
        return Diagnosis(kind="not_reproduced", sentence=sentence, failing=Trial(times=200))
    if all(results):
        sentence = f"It failed all {len(results)} times: {tried}{ended}."
        return Diagnosis(kind="always_fails", sentence=sentence, failing=alone)
    least = min(failing, key=lambda trial: len(trial.before))
    if why and least.before and not any(any(t.failed) for each, t in history if not each.before):
        sentence = f"It passes alone, and failed after these {len(least.before):,} tests{ended}."
        return Diagnosis(kind="polluted", sentence=sentence, failing=least, tests=least.before)
    sentence = (
        f"It failed {sum(results)} of {len(results)} times, as when run {least.how}, "
        f"and no one thing that was changed decides it{ended}."
    )
    return Diagnosis(kind="random", sentence=sentence, failing=replace(least, times=_REPEATS))


def _search(subject: Subject) -> Search[Diagnosis | None]:
    alone = Trial(seeds=subject.seeds)
    first = yield alone
    if not first.failed:
        return None
    fails = first.failed[0]
    again = yield replace(alone, times=2)
    if (
        first.files
        and _always(again, not fails)
        and _always((yield replace(alone, times=3)), not fails)
    ):
        return _left_behind("Its first run", first.files, not fails, replace(alone, times=2))
    if not _always(again, fails):
        return None

    for order in subject.orders:
        if _always(tally := (yield order), not fails):
            return (yield from _order_fault(order, tally, alone, not fails))
    for kind, trial in _other_conditions(subject, alone):
        if _always((yield trial), not fails):
            if not (yield from _confirmed(trial, alone, not fails)):
                return None
            result, other = ("passes", "fails") if fails else ("fails", "passes")
            usual = f"with hash seed {subject.seeds.get('hash')}" if kind == "hash_seed" else "here"
            sentence = f"It always {result} {trial.how}, and always {other} {usual}."
            return Diagnosis(kind=kind, sentence=sentence, failing=alone if fails else trial)
    return None if fails else (yield from _chance_or_load(alone))


def _order_fault(order: Trial, tally: Tally, alone: Trial, fails: bool) -> Search[Diagnosis | None]:
    if tally.files and _always((yield replace(alone, times=2)), fails):
        return _left_behind(f"A run {order.how}", tally.files, fails, order if fails else alone)
    tests = yield from narrow(order, fails)
    names = " and ".join(tests[:5]) + (f" and {len(tests) - 5} more" if tests[5:] else "")
    least = replace(order, before=tests, how=f"after {names}")
    if not (yield from _confirmed(least, alone, fails)):
        return None
    if fails:
        blame = "together, they break it" if tests[1:] else "that test breaks it"
        sentence = f"It passes alone, and fails after {names}: {blame}."
        return Diagnosis(kind="polluted", sentence=sentence, failing=least, tests=tests)
    sentence = f"It fails alone, and passes after {names}: it needs what is set up there."
    return Diagnosis(kind="needs_setup", sentence=sentence, failing=alone, tests=tests)


def _other_conditions(subject: Subject, alone: Trial) -> list[tuple[Kind, Trial]]:
    seeds = [str(seed) for seed in range(1, _HASH_SEEDS + 1)] if "hash" in subject.seeds else []
    by_seed = [
        replace(alone, how=f"with hash seed {seed}", seeds={**alone.seeds, "hash": seed})
        for seed in seeds
    ]
    by_zone = [replace(alone, how=f"in time zone {z}", time_zone=z) for z in subject.time_zones]
    return [*(("hash_seed", t) for t in by_seed), *(("time_zone", t) for t in by_zone)]


def _chance_or_load(alone: Trial) -> Search[Diagnosis | None]:
    repeated = Trial(how="many times in a row", times=_REPEATS, one_process=True)
    failed = (yield repeated).failed
    if failed[1:] and not failed[0] and all(failed[1:]):
        sentence = "It passes once, and then fails in the same process: it breaks itself."
        return Diagnosis(kind="polluted", sentence=sentence, failing=replace(repeated, times=2))
    if any(failed):
        return None
    loaded = replace(alone, how="under CPU load", load=True, times=_UNDER_LOAD, one_process=True)
    failed = (yield loaded).failed
    if 0 < sum(failed) < _LOAD_FAILURES:
        failed += (yield replace(loaded, times=2 * _UNDER_LOAD)).failed
    if sum(failed) < _LOAD_FAILURES:
        return None
    sentence = f"It failed {sum(failed)} of {len(failed)} times under CPU load, and never without."
    return Diagnosis(kind="load", sentence=sentence, failing=loaded)


def _confirmed(changed: Trial, alone: Trial, fails: bool) -> Search[bool]:
    """A test that fails by chance can look like any of the causes once."""
    return _always((yield replace(changed, times=4)), fails) and _always(
        (yield replace(alone, times=2)), not fails
    )


def _always(tally: Tally, fails: bool) -> bool:
    return set(tally.failed) == {fails}


def _left_behind(what: str, files: tuple[str, ...], fails: bool, trial: Trial) -> Diagnosis:
    return Diagnosis(
        kind="polluted" if fails else "needs_setup",
        sentence=f"{what} left files behind ({', '.join(files[:5])}), and since then it "
        f"{'fails' if fails else 'passes'} alone: remove or restore them to get the first result.",
        failing=trial,
        files=files,
    )
