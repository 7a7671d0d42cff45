"""What `show` and the API say of one test. `test_page_one_test.py` has the same in a browser."""

import msgspec
import pytest
from msgspec.structs import replace

from flakeband.changes import Change
from flakeband.events import QuarantineList
from flakeband.events.terms import DAY, HOUR
from flakeband.quarantine.gate import decide
from flakeband.quarantine.lapsing import without_expired_holds
from tests.builders import FAULT, FLAKE, TEST, Story
from tests.gateway.scenes import held, hold, small, two_asserts
from tests.gateway.stack import until

pytestmark = pytest.mark.slow


def shown(shop, *options):
    return " ".join(shop.cli("show", TEST, *options).stdout.split())


def listing(shop):
    return msgspec.convert(shop.get("quarantine", version=2), QuarantineList)


@pytest.mark.parametrize("failures", [5, 12])
def test_a_test_that_keeps_failing_on_main_says_so_and_promises_no_release(stack, failures):
    said = shown(stack.project(held().runs("F" * failures)))
    assert "failing on main since 2026-01-07 13:00 UTC" in said
    assert f"{failures} runs in a row" in said
    assert "would release it" not in said
    assert "treat this as a regression" in said


SCENES = {
    "not_quarantined": lambda: small().runs("F."),
    "known_flake": held,
    "new_signature": lambda: held().runs("F.", FAULT),
    "broken": lambda: held().runs("F" * 12),
    "repeated": lambda: _everywhere(held()),
    "drift": lambda: small(model_version="1").runs("F" * 6, model_version="2"),
    "manual_hold": lambda: small().runs("F."),
    "never_quarantine": lambda: small().runs("F."),
}


def _everywhere(story):
    for number in range(7):
        story.runs("F", branch=f"change-{number}")
    return story


@pytest.mark.parametrize("rule", SCENES)
def test_the_page_says_what_the_gate_does(stack, rule):
    story = SCENES[rule]()
    shop = stack.project(story)
    if rule in ("manual_hold", "never_quarantine"):
        hold(shop, "any")
    if rule == "never_quarantine":
        shop.push('[[tests]]\nmatch = "*"\nnever_quarantine = true')
        stack.settle()
    last = [attempt for attempt in story.attempts if attempt.status == "fail"][-1]
    job = replace(last, default_branch=False, branch="mine", commit_sha="mine", run_attempts=1)
    ruling = decide([job], listing(shop), Change())
    [decision] = ruling.blocking + ruling.excused

    way = shop.get("test", id=TEST)["ways"][0]

    assert (way["rule"], way["why"], way["excused"]) == (rule, decision.why, bool(ruling.excused))


def test_an_error_of_long_ago_is_listed_and_can_be_held(stack):
    shop = stack.project(small().runs("F", FAULT).runs("." * 140, hours=12))
    [way] = shop.get("test", id=TEST)["ways"]
    assert way["error"] == FAULT
    hold(shop, way["signature"])
    assert shop.get("test", id=TEST)["ways"][0]["excused"]


def test_failures_of_one_signature_are_told_apart_where_the_gate_does(stack):
    story = (
        small().runs("f...f...", "assert 503 == 200").runs("F.", "assert 401 == 200", branch="b")
    )
    ways = stack.project(story).get("test", id=TEST)["ways"]
    assert [(way["error"], way["excused"]) for way in ways] == [
        ("assert 401 == 200", False),
        ("assert 503 == 200", True),
    ]


def excused(shop):
    return [way["excused"] for way in shop.get("test", id=TEST)["ways"]]


def test_two_holds_stand_together_and_each_ends_alone(stack):
    shop = stack.project(two_asserts())
    newer, older = (way["signature"] for way in shop.get("test", id=TEST)["ways"])
    first = hold(shop, older)["manual"]["command_id"]
    hold(shop, newer, hours=1)
    assert excused(shop) == [True, True]
    [cached] = without_expired_holds(listing(shop), stack.clock() + 2 * HOUR).entries
    assert [each.command_id for each in cached.holds] == [first]

    stack.ahead += 2 * HOUR
    until(lambda: excused(shop) == [False, True])
    assert shop.cli("lift", TEST, first[:8]).exit_code == 0
    assert (excused(shop), shop.get("lists/quarantined")) == ([False, False], [])
    assert "is not one of this test's holds" in shop.cli("lift", TEST, first[:8]).stderr


def test_lifting_a_hold_leaves_the_rules_quarantine(stack):
    shop = stack.project(held())
    shop.order("lift", TEST, hold=hold(shop, "any")["manual"]["command_id"]).raise_for_status()
    assert shop.get("test", id=TEST)["ways"][0]["rule"] == "known_flake"


def test_probation_says_what_really_ends_it(stack):
    shop = stack.project(held())
    card = shop.order("verdict", TEST, verdict="fixed", root_cause="env_issue").json()["card"]
    said = shown(shop)
    assert f"probation, which {card['release_streak']} more clean runs in a row would end" in said
    assert "declared it fixed (root cause: the environment)" in said


def test_a_retired_test_stays_retired_after_a_flake():
    story = small().runs("f.").order("verdict", verdict="retire").runs("f.f.")
    assert (story.card().quarantined, story.card().status) == (True, "retired")


def test_an_order_that_did_not_know_of_a_newer_one_is_refused(stack):
    shop = stack.project(held())
    theirs = shop.order("claim", TEST, actor="@first").json()["card"]["claim"]["command_id"]
    refused = shop.order(
        "release", TEST, reason="r", expires_at=stack.clock() + DAY, known_orders=[]
    )
    assert refused.status_code == 412
    assert "@first claimed it" in refused.json()["detail"]
    assert shop.order("claim", TEST, known_orders=[theirs]).status_code == 200


def test_a_test_that_fails_only_on_the_hardware_gets_one_piece_of_advice(stack):
    story = Story(neighbours=1)
    for _ in range(8):
        story.runs(".", env_id="ci", env_tier="ci_runner").runs(
            "F", env_id="rig", env_tier="target_hw"
        )
    said = shown(stack.project(story))
    assert "check the board first, or give the test a hardware pool of its own" in said
    assert "pin it" not in said
    assert "regression" not in said


@pytest.mark.parametrize("mark", "fF")
def test_a_benchs_wrong_clock_raises_no_score_and_spends_no_budget(stack, mark):
    story = small(hardware_id="rig-1").runs(
        f"{mark}..." * 5, fail_reason="SYNC_ERR", hardware_id="rig-1"
    )
    shop = stack.project(story)
    test = shop.get("test", id=TEST)
    assert (test["score"], test["flake_rate"]["hits"]) == (0, 0)
    assert "5 on rig-1" in test["causes"][0]["detail"]
    assert shop.get("summary")["expected_green"] == 1
    assert shop.get("benches")["boards"][0]["health"]["sync_failures"] > 0


@pytest.mark.parametrize(("marks", "trend"), [("..F", 0), ("...F", 1)])
def test_a_trend_takes_four_attempts(marks, trend):
    assert small(marks).card().score_parts.trend == trend


def test_failures_on_a_new_model_version_are_called_drift(stack):
    same = {"commit_sha": "one"}
    story = small(model_version="1", **same).runs("F" * 6, FLAKE, model_version="2", **same)
    said = shown(stack.project(story))
    assert "· drift ·" in said
    assert "since model 1 became model 2" in said
    assert "no recent failure" not in said
    assert "regression" not in said


def test_formulas_are_shown_only_when_asked_for(stack):
    shop = stack.project(held())
    assert ("×" in shown(shop), "×" in shown(shop, "--verbose")) == (False, True)
