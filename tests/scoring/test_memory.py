"""Properties of a card's memory: duplicates, order, wrong clocks and size."""

import random
from datetime import timedelta

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from flakeband.backtest import Backtest
from flakeband.scoring.scorecard import scorecard
from flakeband.scoring.state import TestState
from flakeband.scoring.step import step
from tests.builders import FAULT, FLAKE, PROJECT, START, TEST, Story, quarantined, sound

RUNS = st.lists(
    st.fixed_dictionaries(
        {
            "marks": st.sampled_from("...fFs"),
            "error": st.sampled_from([FLAKE, FAULT, None]),
            "hours": st.sampled_from([0, 1, 30]),
            "commit_sha": st.sampled_from(["a", "b", "c", "d", None]),
            "branch": st.sampled_from(["main", "main", "one", "two"]),
            "env_id": st.sampled_from(["linux", "windows"]),
        }
    ),
    min_size=1,
    max_size=60,
)


def told(runs):
    story = Story(neighbours=0)
    for run in runs:
        story.runs(**run)
    return story


def state(backtest):
    return msgspec.msgpack.encode(backtest.state(PROJECT, TEST))


@given(RUNS, st.randoms(use_true_random=False))
def test_duplicates_change_no_card(runs, rng):
    story, again = told(runs), Backtest()
    for index, attempt in enumerate(story.attempts):
        again.learn([attempt, rng.choice(story.attempts[: index + 1])])
    assert state(again) == state(story.backtest)


def test_a_whole_history_published_again_changes_nothing():
    story = sound().runs("f..F.." * 50)
    before = state(story.backtest)
    assert story.backtest.learn(story.attempts) == []
    assert state(story.backtest) == before


@given(RUNS, st.randoms(use_true_random=False))
def test_reordering_changes_no_window_figure(runs, rng):
    story, shuffled = told(runs[:30]), Backtest()
    jobs = sorted({a.job_id for a in story.attempts})
    rng.shuffle(jobs)
    for job in jobs:
        attempts = [a for a in story.attempts if a.job_id == job]
        shuffled.learn(rng.sample(attempts, len(attempts)))
    one, other = story.card(), scorecard(shuffled.state(PROJECT, TEST), shuffled.policy)
    for figure in "score", "score_parts", "entropy_trend", "strip", "flake_rate", "instability":
        assert getattr(one, figure) == getattr(other, figure)


@given(RUNS, st.sampled_from(["main", "change"]), st.integers(1, 4))
def test_a_commit_on_which_a_test_never_passed_never_excuses_it(runs, branch, repeats):
    story = Story().runs("." * 40)
    for run in runs[:25]:
        story.runs(**run)
    new_way = {"error": "OSError: a new way", "commit_sha": "never", "branch": branch}
    for _ in range(repeats):
        story.runs("F", **new_way).runs("..")
        assert not story.gate(**new_way).excused


@given(RUNS)
def test_a_card_that_is_stored_after_every_step_ends_the_same(runs):
    story, card = told(runs), None
    for attempt in story.attempts:
        card, _ = step(card, attempt, lambda *_: story.backtest.policy)
        card = msgspec.msgpack.decode(msgspec.msgpack.encode(card), type=TestState)
    assert msgspec.msgpack.encode(card) == state(story.backtest)


def test_a_healthy_state_is_at_most_a_kilobyte_after_5000_runs():
    story = Story(neighbours=0)
    for n in range(5000):
        story.runs(".", hours=0.3, branch=f"change-{n}" if n % 3 else "main", env_tier="ci_runner")
    assert len(state(story.backtest)) <= 1000


def test_a_card_is_bounded_however_varied_its_runs():
    rng, story, sizes = random.Random(1), Story(neighbours=0), []
    for n in range(500):
        error = "Error: " + "".join(rng.choices("ghijklmnop", k=12))
        story.runs(
            rng.choice(".fF"), error, 12, branch=rng.choice(["main", f"b{n}"]), env_id=f"e{n // 9}"
        )
        story.backtest.learn(
            [msgspec.structs.replace(story.attempts[-1], job_id=f"half-{n}", run_attempts=2)]
        )
        sizes.append(len(state(story.backtest)))
    assert max(sizes[250:]) < 1.15 * max(sizes[:250])


def test_a_late_attempt_counts_where_its_time_puts_it():
    story = Story().runs("....").runs("F", started_at=START + timedelta(minutes=90))
    assert story.card().strip == ".F..."


def test_an_attempt_older_than_the_memory_is_left_to_history():
    story = sound(runs=130)
    before = state(story.backtest)
    assert state(story.runs("F", started_at=START).backtest) == before


def test_no_decision_is_made_on_half_a_run():
    story, halves = sound().runs("f"), Backtest()
    own = [a for a in story.attempts if a.test_id == TEST]
    assert halves.learn(own[:-1]) == []
    assert [t.rule for t in halves.learn(own[-1:])] == ["some_evidence"]


def test_a_bench_whose_clock_is_years_ahead_neither_ages_out_nor_freezes_the_window():
    story = quarantined()
    for mark in "f...." * 40:
        story.runs(mark, hardware_id="rig-1")
        story.runs(".", hardware_id="rig-2", started_at=story.now + timedelta(days=3650))
    card = story.card()
    assert card.score > 0
    assert card.flake_rate.hits >= 40
    assert not story.runs("." * 150, hardware_id="rig-1").card().quarantined


def test_an_attempt_cannot_start_after_the_gateway_received_it():
    story = sound()
    last = story.attempts[-1]
    ahead = msgspec.structs.replace(
        last,
        job_id="ahead",
        started_at=last.started_at + 86_400_000,
        received_at=last.started_at + 1,
    )
    story.backtest.learn([ahead])
    assert story.runs("F").card().strip.endswith(".F")
