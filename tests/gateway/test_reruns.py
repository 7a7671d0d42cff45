"""Reruns, as the server keeps and shows them."""

import pytest

from tests.builders import TEST, sound
from tests.reruns.rerun_story import Job

pytestmark = pytest.mark.slow


def test_a_blocked_run_is_a_failure_in_history_and_a_flake_reaches_the_list(stack):
    story = sound()
    Job(story, "F.", branch="a")
    Job(story, "F...F.", error="KeyError: 'race'", branch="b")
    shop = stack.project(story)

    runs = shop.get("test/runs", id=TEST)["items"]
    assert [(run["mark"], run["attempts"]) for run in runs[:2]] == [("F", 1), ("f", 2)]
    assert shop.get("summary")["attempts"] == len(story.results)
    [entry] = shop.get("quarantine", version=2)["entries"]
    assert [flake["rests_on"] for flake in entry["reruns"]["flakes"]] == [["a"]]
    assert [last["names"] for last in entry["reruns"]["last_failures"]] == [["a"], ["b"]]
