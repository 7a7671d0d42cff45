"""What is written of a large state is in proportion to what changed in it."""

import random
from functools import partial

import pytest

from flakeband.events import Job
from flakeband.job_events import pack_hashes
from flakeband.triage import register
from flakeband_services.runtime.chunks import owner_of
from flakeband_services.runtime.contract import Processor
from flakeband_services.runtime.folding import Fold
from flakeband_services.runtime.policies import PolicyBook


def causes(state, event, policies):
    if event.job_id == "forget":
        return None, []
    return register.step(state, event, policies, labeller_of=None)


def run(store, number, tests, job_id="job", killed_after=None):
    """One job, in a process that has just started. Returns the bytes written, and the fold."""
    processor = Processor("causes", "jobs", register.STATE, causes)
    fold = Fold(processor, PolicyBook(), lambda _: store, int, stored_keys=store)
    named = partial(Job, job_key=f"{number:016}", project="shop", job_id=job_id, started_at=number)
    fold.step("shop", 0, number, named(passed=len(tests), passed_tests=pack_hashes(tests)))
    outputs, states = fold.checkpoint()
    assert (outputs, {owner_of(state.key) for state in states}) == ([], {"shop"})
    for state in states[:killed_after]:
        store[state.key] = state.data
        if state.dropped:
            del store[state.key]
    return sum(len(state.data) for state in states), fold


def test_a_small_job_of_a_large_project_writes_a_small_part_of_its_state():
    tests, store = random.Random(1).sample(range(2**32), 100_000), {}
    whole, _ = run(store, 1, tests[:-30])
    for number, start in enumerate(range(99_940, 100_000, 20), 2):
        written, fold = run(store, number, tests[start : start + 20])
        assert written < whole / 10
    assert list(fold._cache["shop"].state.passed) == tests
    assert sum(map(len, store.values())) < 1.01 * whole

    run(store, 9, [], "forget")
    assert store == {}


@pytest.mark.parametrize("job_id", ["job", "forget"])
@pytest.mark.parametrize("killed_after", [1, -1])
def test_a_write_that_a_kill_cut_short_leaves_no_chunk_behind(job_id, killed_after):
    tests, store, unharmed = random.Random(1).sample(range(2**32), 40_000), {}, {}
    for each in store, unharmed:
        run(each, 1, tests[:20_000])
    run(store, 2, tests[20_000:], job_id, killed_after)
    for each in store, unharmed:
        run(each, 2, tests[20_000:], job_id)
    assert store == unharmed
