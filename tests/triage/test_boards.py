import random

from tests.builders import TEST, Story

RIGS = ["rig-1", "rig-2", "rig-3", "rig-4"]


def bench(story, rounds, failing, mark="F", **fields):
    for _ in range(rounds):
        for rig in RIGS:
            story.job(dict.fromkeys(failing(rig), mark), hardware_id=rig, **fields)
    return story


def healthy_bench():
    return bench(Story(neighbours=100), 4, lambda _: [])


def scattered(story, bad):
    rng = random.Random(1)
    return lambda rig: rng.sample(story.neighbours, 4) if rig in bad else []


def flagged(story):
    return [finding.hardware_id for finding in story.findings("board_flagged")]


def test_a_bad_board_is_flagged_and_is_no_evidence_against_its_tests():
    story = healthy_bench()
    bench(story, 30, scattered(story, ["rig-2"]), mark="f")
    assert flagged(story) == ["rig-2"]
    assert not any(
        story.card(test).evidence for test in story.neighbours if "b" in story.card(test).strip
    )
    assert not any(story.card(test).quarantined for test in story.neighbours)
    assert story.rule(hardware_id="rig-2") == "bad_board"


def test_a_board_that_recovers_is_cleared():
    story = healthy_bench()
    bench(story, 6, scattered(story, ["rig-2"]))
    assert not bench(story, 4, lambda _: []).findings("board_cleared")
    assert len(bench(story, 1, lambda _: []).findings("board_cleared")) == 1


def test_two_bad_boards_are_both_found():
    story = healthy_bench()
    assert sorted(flagged(bench(story, 12, scattered(story, ["rig-1", "rig-3"])))) == [
        "rig-1",
        "rig-3",
    ]


def test_a_board_that_fails_every_test_is_flagged():
    story = healthy_bench()
    assert flagged(bench(story, 4, lambda rig: story.neighbours * (rig == "rig-4"))) == ["rig-4"]


def test_one_bad_job_flags_no_board():
    story = healthy_bench().job(
        dict.fromkeys(healthy_bench().neighbours[:9], "F"), hardware_id="rig-1"
    )
    assert not flagged(bench(story, 6, lambda _: []))


def test_a_regression_or_an_outage_on_every_board_flags_none():
    story = healthy_bench()
    bench(story, 8, lambda _: story.neighbours[:6])
    assert not flagged(bench(story, 8, lambda _: story.neighbours))


def test_a_branch_that_keeps_failing_on_one_board_does_not_flag_it():
    story = healthy_bench()
    for _ in range(8):
        story.job(dict.fromkeys(story.neighbours[:6], "F"), hardware_id="rig-1", branch="change")
        story.job({}, hardware_id="rig-2").job({}, hardware_id="rig-3")
    assert not flagged(story)


def test_a_board_is_not_blamed_for_a_regression_that_its_idle_peers_have_not_run():
    story = healthy_bench()
    for _ in range(6):
        story.job(dict.fromkeys(story.neighbours[:6], "F"), hardware_id="rig-1")
    assert not flagged(story)


def test_a_seldom_used_board_is_not_blamed_for_faults_that_its_peers_have_forgotten():
    story = healthy_bench()
    bench(story, 4, lambda _: story.neighbours[:6])
    for _ in range(14):
        for rig in RIGS[1:]:
            story.job({}, hardware_id=rig)
    assert not flagged(story.job({story.neighbours[50]: "F"}, hardware_id="rig-1"))


def test_earlier_flakes_do_not_make_a_fresh_regression_the_fault_of_the_board_that_met_it():
    story = healthy_bench().job({"odd": "F"}, hardware_id="rig-1")
    bench(story, 1, lambda _: [])
    for _ in range(4):
        story.job(dict.fromkeys(story.neighbours[:4], "F"), hardware_id="rig-1")
    assert not flagged(story)


def test_a_flake_is_quarantined_on_the_one_good_board_of_two():
    story, rng = Story(neighbours=100), random.Random(1)
    for mark in "." * 35 + "f..f..f":
        story.job(dict.fromkeys(rng.sample(story.neighbours, 4), "F"), hardware_id="rig-1")
        story.job({TEST: "."}, hardware_id="rig-1").runs(mark, hardware_id="rig-2")
    assert flagged(story) == ["rig-1"]
    assert story.card().quarantined
