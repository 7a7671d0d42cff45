"""A test's page in a real Chromium. `test_one_test.py` checks the same sentences in `show`."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.builders import FAULT, TEST, Story
from tests.gateway.browser import button
from tests.gateway.scenes import held, small, two_asserts

pytestmark = pytest.mark.tools


@pytest.fixture
def opened(stack, visit):
    def open_page(story):
        shop = stack.project(story)
        return shop, visit("test", shop.name, id=TEST)

    return open_page


def give(page, title, reason="vendor"):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label(re.compile("Reason|Note")).fill(reason)
    dialog.get_by_label("Your name").fill("@cart")
    button(dialog, title).click()


def on_hardware_only():
    story = Story(neighbours=1)
    for _ in range(8):
        story.runs(".", env_id="ci", env_tier="ci_runner")
        story.runs("F", env_id="rig", env_tier="target_hw")
    return story


@pytest.mark.parametrize(
    ("story", "said", "unsaid"),
    [
        (lambda: held().runs("F" * 12), "failing on main since", "Excused|would release it"),
        (lambda: small().runs("F", FAULT).runs("." * 140, hours=12), FAULT, "no failure of it"),
        (on_hardware_only, "hardware pool of its own", "pin it|regression|target_hw"),
        (
            lambda: small(model_version="1").runs("F" * 6, model_version="2"),
            "since model 1 became model 2",
            "no recent failure|regression",
        ),
        (
            lambda: small().runs("f..." * 5, fail_reason="SYNC_ERR", hardware_id="rig-1"),
            "5 on rig-1",
            "ranks urgency",
        ),
    ],
)
def test_it_says_what_is_wrong_and_nothing_that_is_not(opened, story, said, unsaid):
    _, main = opened(story())
    expect(main).to_contain_text(said)
    assert not re.search(unsaid, main.text_content())


def test_two_failed_asserts_are_held_until_a_date_and_lifted_one_by_one(page, opened):
    shop, main = opened(two_asserts())
    day = (datetime.now(UTC) + timedelta(days=100)).date()
    for statement in "assert total == 1", "assert count == 1":
        button(main, "Hold by hand").click()
        page.get_by_role("dialog").get_by_label(statement).check()
        page.get_by_label("Until the end of").fill(day.isoformat())
        give(page, "Hold by hand")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(main.get_by_text(f"Until {day} 23:59 UTC").last).to_be_visible()
    expect(main.get_by_text("Excused", exact=True)).to_have_count(2)

    button(main, "Lift this hold").first.click()
    give(page, "Lift this hold")
    expect(main.get_by_text("Excused", exact=True)).to_have_count(1)
    assert shop.get("lists/quarantined") == [TEST]


def test_a_run_shows_its_own_attempts_by_number(opened):
    story = small().runs("F", FAULT, job_id="both", env_id="windows").runs("f", job_id="both")
    _, main = opened(story)
    main.get_by_text("2 attempts in full").click()
    expect(main.locator("details h3")).to_have_text(["Attempt 1 · failed", "Attempt 2 · passed"])


def test_an_order_from_an_old_page_warns_first(page, opened):
    shop, main = opened(held())
    shop.order("claim", TEST, actor="@first")
    button(main, "Claim").click()
    give(page, "Claim")
    expect(page.get_by_role("alert")).to_contain_text("@first claimed it")
    assert shop.get("test", id=TEST)["claim"]["actor"] == "@first"
    give(page, "Claim")
    expect(main).to_contain_text("claimed by @cart")


def test_a_fixed_test_says_what_ends_its_probation(opened, visit):
    shop, _ = opened(held())
    shop.order("verdict", TEST, verdict="fixed", root_cause="defect")
    expect(visit("test", shop.name, id=TEST)).to_contain_text("on probation, which")
