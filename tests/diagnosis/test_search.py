"""The search for a flake's cause, on tests that are functions of their conditions."""

from random import Random

import pytest

from flakeband.diagnosis import proof
from flakeband.diagnosis.model import Subject, Tally, Trial
from flakeband.diagnosis.orders import orders_to_try
from flakeband.diagnosis.search import next_step, unfinished
from flakeband.scoring.statistics import rate

TESTS = [f"t{number}" for number in range(1000)]


def subject(place=1000):
    seeds = {"hash": "0"}
    orders = orders_to_try(
        recorded=[], before=TESTS[:place], others=TESTS, seeds=seeds, shuffle_seed=None
    )
    return Subject(test_id="it", seeds=seeds, orders=orders, time_zones=("UTC", "Asia/Kathmandu"))


def diagnose(fails, place=1000, files=(), most=1000):
    history, it = [], subject(place)
    while isinstance(step := next_step(it, history), Trial):
        if len(history) == most:
            return unfinished(it, history, "time ran out"), None
        history.append((step, Tally(tuple(bool(fails(step)) for _ in range(step.times)), files)))
    return step, 1 + sum(1 if trial.one_process else trial.times for trial, _ in history)


@pytest.mark.parametrize("place", [0, 500, 1000])
def test_one_polluter_among_a_thousand_takes_at_most_25_commands(place):
    for polluter in [*TESTS[::37], TESTS[-1]]:
        found, commands = diagnose(lambda trial, p=polluter: p in trial.before, place)
        assert (found.kind, found.tests) == ("polluted", (polluter,))
        assert commands <= 25


@pytest.mark.parametrize(
    ("fails", "kind", "tests"),
    [
        (lambda t: {"t3", "t700"} <= set(t.before), "polluted", ("t3", "t700")),
        (lambda t: [x for x in t.before if x in ("t5", "t9")][-1:] == ["t5"], "polluted", ("t5",)),
        (lambda t: "t40" not in t.before, "needs_setup", ("t40",)),
        (lambda t: t.seeds.get("hash") == "3", "hash_seed", ()),
        (lambda t: t.seeds.get("hash") != "3", "hash_seed", ()),
        (lambda t: t.time_zone == "Asia/Kathmandu", "time_zone", ()),
        (lambda t: t.load, "load", ()),
        (lambda t: True, "always_fails", ()),
        (lambda t: False, "not_reproduced", ()),
    ],
)
def test_each_cause_is_named_with_a_trial_that_fails(fails, kind, tests):
    found, _ = diagnose(fails)
    assert (found.kind, found.tests) == (kind, tests)
    assert fails(found.failing) or kind == "not_reproduced"


@pytest.mark.parametrize("chance", [0.1, 0.3, 0.5, 0.7])
def test_chance_is_seldom_taken_for_a_cause(chance):
    draw = Random(1).random
    kinds = [diagnose(lambda _: draw() < chance)[0].kind for _ in range(100)]
    assert kinds.count("random") >= 95


def test_files_that_change_the_next_run_are_named():
    results = iter([False])
    found, _ = diagnose(lambda _: next(results, True), files=("cache.db",))
    assert "left files behind (cache.db)" in found.sentence


def test_out_of_time_it_gives_the_shortest_order_that_failed():
    found, _ = diagnose(lambda trial: "t3" in trial.before, most=5)
    assert (found.kind, len(found.tests)) == ("polluted", 250)
    assert "time ran out" in found.sentence


def test_a_proof_takes_as_many_runs_as_the_rate_needs():
    assert [proof.runs_to_prove(known) for known in (0.05, 0.005)] == [90, 919]
    said = [
        proof.proof_sentence(rate(*seen), 0.05, "alone") for seen in [(0, 90), (0, 89), (1, 90)]
    ]
    assert [each[:9] for each in said] == ["Proven: i", "Not prove", "Not fixed"]
