import pytest
from msgspec.structs import replace

from flakeband.changes import Change
from tests.builders import FAULT, TEST, quarantined, sound

OWNED = (
    'tests = [{match = "*", owner = "@cart"}]\nowners = [{name = "@cart", paths = ["src/cart/"]}]'
)


def test_a_known_flake_is_excused_with_the_attempts_that_prove_it():
    story = quarantined()
    ruling = story.gate("TimeoutError: no answer after 9000 ms", branch="change")
    proven = {a.attempt_id for a in story.attempts if a.status == "fail"}
    assert not ruling.blocking
    assert ruling.excused[0].evidence
    assert {item.attempt_id for item in ruling.excused[0].evidence} <= proven


def test_a_failure_blocks_unless_the_test_is_quarantined():
    assert sound().rule() == "not_quarantined"
    assert sound().runs("f").rule() == "not_quarantined"


def test_a_run_that_passes_on_retry_is_no_failure():
    assert not sound().gate(marks={TEST: "f"}).blocking


def test_a_quarantined_test_that_fails_in_a_new_way_blocks():
    assert quarantined().rule(FAULT) == "new_signature"


@pytest.mark.parametrize("order", [1, -1])
def test_every_attempt_of_the_run_needs_its_excuse(order):
    story = quarantined()
    flake = next(a for a in story.attempts if a.status == "fail")
    run = [replace(flake, job_id="next"), replace(flake, job_id="next", signature="v1-new")]
    assert [d.rule for d in story.backtest.gate(run[::order]).blocking] == ["new_signature"]


def test_the_excuse_lapses_in_an_incident():
    story = quarantined()
    assert story.rule(marks=dict.fromkeys([TEST, *story.neighbours], "F")) == "incident"


@pytest.mark.parametrize(
    ("file", "rule"),
    [
        ("tests/test_cart.py", "own_file"),
        ("backend/tests/test_cart.py", "own_file"),
        ("mytests/test_cart.py", "known_flake"),
    ],
)
def test_the_excuse_lapses_when_the_change_touches_the_test(file, rule):
    assert quarantined().rule(change=Change(files=frozenset([file]))) == rule


def test_a_fault_that_looks_like_the_flake_gets_through_only_until_it_repeats():
    story = quarantined()
    assert story.rule(branch="change") == "known_flake"
    story.runs("FF", branch="change")
    assert (story.rule(branch="change"), story.rule(branch="other")) == ("repeated", "known_flake")


def test_a_regression_that_looks_like_the_flake_shows_across_branches():
    story = quarantined().runs("F")
    for n in range(2):
        story.runs("F", branch=f"change-{n}")
    assert story.rule(branch="next") == "repeated"


def test_a_branch_is_no_evidence_for_its_own_quarantine():
    story = sound().runs("f..").runs("f", branch="change")
    assert (story.rule(branch="change"), story.rule(branch="other")) == (
        "own_evidence",
        "known_flake",
    )


def test_a_branch_is_no_evidence_for_its_own_signature():
    story = quarantined().runs("ffff", FAULT, branch="change")
    assert story.rule(FAULT, branch="change") == "new_signature"
    story.runs("f", FAULT, branch="second")
    assert story.rule(FAULT, branch="change") == "own_evidence"
    assert story.rule(FAULT, branch="third") == "known_flake"


def test_a_pull_request_from_a_branch_named_main_is_not_the_default_branch():
    assert not sound().runs("f..f..f", change_id="7").card().quarantined


@pytest.mark.parametrize("mode", ["observe", "retry"])
def test_the_early_modes_excuse_nothing_and_say_what_they_would(mode):
    ruling = quarantined(f'mode = "{mode}"').gate()
    assert not ruling.excused
    assert ruling.blocking[0].would_excuse


@pytest.mark.parametrize(
    ("policy", "change", "blocked"),
    [
        ('mode = "block"', Change(files=frozenset(["src/cart/total.py"])), True),
        ('mode = "block"', Change(owners=frozenset(["@cart"])), True),
        ('mode = "block"', Change(files=frozenset(["src/search.py"])), False),
        ('mode = "block"\ngate.red_blocks = "all"', Change(), True),
        ('mode = "quarantine"', Change(owners=frozenset(["@cart"])), False),
    ],
)
def test_an_unclaimed_red_test_holds_up_its_owners_changes(policy, change, blocked):
    story = sound(f"{policy}\n{OWNED}").runs("f." * 15)
    passing = {"change": change, "marks": {TEST: "."}, "branch": "change"}
    assert bool(story.gate(**passing).blocking) == blocked
    assert not story.order("claim").gate(**passing).blocking
