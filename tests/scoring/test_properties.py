"""What must hold for every history: the savings change nothing, and neither does other traffic."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flakeband.backtest import Backtest
from flakeband.scoring import assessment, step
from flakeband.scoring.assessment import assess
from flakeband.scoring.scorecard import scorecard
from flakeband.scoring.state import TestState
from tests.builders import FAULT, FLAKE, PROJECT, TEST, Story


def varied(seed):
    """Calm spells and rough ones, long enough for failures to be forgotten."""
    rng, story = random.Random(seed), Story(neighbours=0)
    environments = ["linux"] * 5 + [f"other-{n}" for n in range(rng.choice([1, 5]))]
    boards = rng.choice([[None], ["rig-1", "rig-2"]])
    for _ in range(rng.randint(2, 5)):
        version = rng.choice([None, "1", "2"])
        marks = rng.choice([".", ".", "....f", "....F", "..fFs", "F"])
        for _ in range(rng.choice([4, 25] if len(marks) > 1 or marks == "F" else [25, 140])):
            story.runs(
                rng.choice(marks),
                error=rng.choice([FLAKE, FLAKE, FAULT]),
                hours=rng.choice([0, 1, 20]),
                branch=rng.choice(["main", "main", f"change-{rng.randrange(9)}"]),
                env_id=rng.choice(environments),
                hardware_id=rng.choice(boards),
                model_version=version,
                **({"commit_sha": "again"} if rng.random() < 0.1 else {}),
            )
    return story


def outputs(story):
    backtest = Backtest()
    emitted = [backtest.learn([attempt]) for attempt in story.attempts]
    state = backtest.state(PROJECT, TEST)
    return emitted, backtest.scorecards(), state, scorecard(state, backtest.policy)


@pytest.mark.parametrize("seed", range(8))
def test_the_shortcut_and_the_saved_findings_change_no_output(seed, monkeypatch):
    story = varied(seed)
    quick = outputs(story)
    monkeypatch.setattr(step, "record_plain_pass", lambda *_: False)
    monkeypatch.setattr(step, "nothing_to_decide", lambda _: False)
    monkeypatch.setattr(assessment, "is_clean", lambda *_: False)
    monkeypatch.setattr(
        TestState,
        "assessment",
        lambda test, policy: assess(test.history, test.status.kept_evidence or (), policy),
    )
    assert outputs(story) == quick


def pipelines(marks, legs, requests):
    """Builds of main with these marks in one leg. All else passes: other legs, pull requests."""
    story = Story("[budget]\ngreen = 0.999", neighbours=0)  # as strict as in a suite of 100
    told = []
    for number, mark in enumerate(marks):
        for branch in ["main", *(f"change-{number}-{n}" for n in range(requests))]:
            commit = {"commit_sha": f"{branch}-{number}", "branch": branch, "hours": 0.01}
            story.runs(mark if branch == "main" else ".", env_id="leg-0", **commit)
            for leg in range(1, legs):
                story.runs(".", env_id=f"leg-{leg}", **commit)
        told.append((story.backtest.state(PROJECT, TEST).status.quarantined, _rule(story, mark)))
    return story, told


def _rule(story, mark):
    return story.rule(env_id="leg-0", hours=0) if mark != "." else None


@settings(max_examples=20)
@given(st.text(".....fF", min_size=10, max_size=35), st.integers(2, 7))
def test_quarantine_and_the_gate_do_not_depend_on_the_width_of_the_matrix(marks, legs):
    marks = "f.f.f." + marks
    assert pipelines(marks, legs, 0)[1] == pipelines(marks, 1, 0)[1]


@pytest.mark.parametrize(("legs", "requests"), [(1, 0), (12, 5), (70, 0), (1, 60)])
def test_a_leg_that_keeps_failing_on_main_is_broken_whatever_else_runs(legs, requests):
    story, told = pipelines("f.f.f.f." + "F" * 21, legs, requests)
    assert told[6] == (True, "known_flake")
    assert {rule for _, rule in told[-12:]} == {"broken"}
    assert story.causes()["broken"].commit_sha == "main-8"


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 8))
def test_no_traffic_of_pull_requests_delays_a_break(seed, requests):
    rng = random.Random(seed)
    marks = "f.f.f." + "".join(rng.choices("...f", k=6)) + "F" * 12
    alone, busy = pipelines(marks, 1, 0)[1], pipelines(marks, 1, requests)[1]
    assert all(b[1] != "known_flake" for a, b in zip(alone, busy, strict=True) if a[1] == "broken")
    assert busy[-1][1] == "broken"


def test_a_flake_in_one_leg_of_sixty_is_not_released_by_the_other_legs():
    marks = "".join(random.Random(1).choices(".......f", k=100))
    narrow, wide = (pipelines(marks, legs, 0)[0].transitions() for legs in (6, 60))
    assert [t.to_band for t in wide] == [t.to_band for t in narrow] == ["yellow", "orange"]
