"""A job's causes in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.builders import FAULT, TEST, Story
from tests.gateway.browser import button
from tests.gateway.scenes import small

pytestmark = pytest.mark.tools


@pytest.fixture
def opened(stack, visit):
    def open_page(story, batch=None):
        shop = stack.project()
        shop.publish(batch(shop.batch(story)) if batch else story)
        return shop, visit("job", shop.name, id=f"job-{story.jobs}")

    return open_page


def give(main, title):
    button(main, title).click()
    dialog = main.page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill("@qa")
    return dialog


def test_a_guess_is_not_made_a_label_and_a_correction_can_be_withdrawn(opened):
    shop, main = opened(small("..F"))
    expect(main).to_contain_text("Perhaps: Regression")
    button(give(main, "Correct labels"), "Correct labels").click()
    expect(main).to_contain_text("Set by @qa")
    [cause] = shop.get("job", id="job-3")["causes"]
    assert [each["label"] for each in cause["labels"]] == ["INFRASTRUCTURE"]

    button(give(main, "Withdraw correction"), "Withdraw correction").click()
    expect(main).to_contain_text("Perhaps: Regression")
    expect(button(main, "Withdraw correction")).to_have_count(0)


def test_a_cause_shows_its_errors_and_says_what_it_leaves_out(opened):
    story = Story(neighbours=0).job({f"t{n}": "F" for n in range(160)}, "KeyError: 17")
    story.results[0].error_message = "KeyError: 23"

    def cut_by_an_old_sidecar(batch):
        del batch.jobs[0].failures[150:]
        return batch

    _, main = opened(story, cut_by_an_old_sidecar)
    expect(main).to_contain_text("KeyError: 17 · 149 failing runs")
    expect(main).to_contain_text("KeyError: 23 · 1 failing run")
    expect(main).to_contain_text("These are 100 of its 150 failures")
    expect(main).to_contain_text("leave out 10 of its 160 failures")


def test_drift_is_called_drift(opened):
    _, main = opened(small("..", model_version="1").job({TEST: "F"}, FAULT, model_version="2"))
    expect(main.locator(".cause")).to_contain_text("Drift It began when model 1 became model 2")
    expect(main.locator(".cause")).not_to_contain_text("Regression")


def test_a_job_with_no_stored_causes_shows_them_and_they_can_be_corrected(opened, stack):
    shop, main = opened(small("..F", FAULT))
    stack.warehouse.execute("DELETE FROM clusters WHERE project = {p:String}", p=shop.name)
    main.page.reload()
    expect(main.locator(".cause h2")).to_have_text(FAULT)
    dialog = give(main, "Correct labels")
    dialog.get_by_role("radio", name="Test bug").check()
    button(dialog, "Correct labels").click()
    expect(main).to_contain_text("Set by @qa")
