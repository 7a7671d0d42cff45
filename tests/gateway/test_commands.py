"""The commands that talk to the gateway, against a real one."""

import json

import pytest
from msgspec.structs import replace

from flakeband.events.terms import DAY, HOUR
from flakeband.reports.ids import pytest_id
from tests.builders import TEST, Story, quarantined
from tests.gateway.stack import AWKWARD


@pytest.fixture(scope="module")
def shop(stack):
    return stack.project(quarantined(), "shop")


def test_show_says_why_what_proves_it_and_what_would_release_it(shop):
    card = quarantined().card()

    said = shop.cli("show", "test_total").stdout

    assert card.strip[-60:] in said
    assert card.why in said
    assert card.evidence[0].job_id in said
    assert f"{card.release_streak - card.clean_streak} more clean runs in a row" in said
    assert "70 runs: 6 flaky, 0 failed (76 attempts)" in said


def test_show_as_json_is_the_card_and_takes_only_a_whole_id(shop):
    card, shown = quarantined().card(), json.loads(shop.cli("show", TEST, "--json").stdout)
    assert (shown["band"], shown["score"], shown["quarantined"]) == (card.band, card.score, True)

    refused = shop.cli("show", "test_total", "--json")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert f"did you mean {TEST}" in refused.stderr
    assert shop.cli("show", "otal").exit_code == 2


def test_top_puts_the_worst_first(shop):
    lines = shop.cli("top", "-n", 2).stdout.splitlines()
    assert "31 tests, 2,176 attempts in 70 jobs" in lines[0]
    assert next(line for line in lines if "tests/" in line).split()[::5] == ["orange", TEST]
    assert len(json.loads(shop.cli("top", "-n", 0, "--json").stdout)["items"]) == 31


def test_lists_are_plain_ids(shop):
    assert shop.cli("list", "Quarantined").stdout == f"{TEST}\n"
    assert shop.cli("list", "red").stdout == ""
    assert len(json.loads(shop.cli("list", "unowned", "--json").stdout)) == 31
    assert shop.cli("review").stdout.startswith("# Flaky test review: `shop`")


def test_names_and_errors_cannot_drive_the_terminal(stack):
    story = Story(neighbours=1)
    for mark in "f.f.f.f.":
        story.job({AWKWARD: mark}, "Boom: [/red] \x1b]0;title\x07", branch="main")
    shop = stack.project(story)

    for command in (["top"], ["show", AWKWARD], ["audit"], ["claim", AWKWARD], ["list", "unowned"]):
        said = shop.cli(*command).stdout
        assert AWKWARD.replace("\x1b", "\\x1b") in said
        assert "\x07" not in said


def test_orders_take_words_and_times_as_people_type_them(stack):
    shop = stack.project(quarantined())

    def manual(*arguments):
        given = shop.cli(*arguments, TEST, "--reason", "why", "--as", "@cart", "--json")
        return json.loads(given.stdout)["card"]["manual"]

    released = manual("release", "--expires", "2 Days")
    assert released["expires_at"] - released["at"] == pytest.approx(2 * DAY, abs=HOUR)
    assert manual("quarantine", "--signature", "ANY", "--expires", "1w")["signatures"] == ["any"]
    done = shop.cli("verdict", TEST, "Fixed", "--root-cause", "Hardware-Noise", "--as", "@cart")
    assert "(probation)" in done.stdout
    assert "root cause: hardware noise" in shop.cli("audit", TEST).stdout

    vague = shop.cli("release", TEST, "--reason", "why", "--expires", "01/02/2031")
    assert vague.exit_code == 2
    assert "neither a length" in vague.stderr


def test_a_policy_saved_on_windows_is_pushed_and_read_back(stack, tmp_path):
    shop, file = stack.project(), tmp_path / "policy.toml"
    assert "default policy" in shop.cli("policy", "show").stdout
    file.write_bytes(b'\xef\xbb\xbf# ours\r\nmode = "block"\r\n')

    assert "Version 1 is in force" in shop.cli("policy", "push", file, "--as", "@lead").stdout
    assert shop.cli("policy", "show").stdout == '# ours\nmode = "block"\n'

    file.write_text("mod = 1")
    refused = shop.cli("policy", "push", file, "--as", "@lead")
    assert refused.exit_code == 2
    assert f"{file}: mod: unknown key" in refused.stderr


def test_with_several_projects_and_none_named_they_are_listed(stack, shop):
    other = stack.project(Story(neighbours=0).runs("."))
    refused = stack.cli("top")
    assert refused.exit_code == 2
    assert other.name in refused.stderr
    assert other.name in stack.cli("top", "--project", "typo").stdout


def test_a_test_can_be_named_as_pytest_names_it(stack):
    story = quarantined()
    story.results = [replace(each, test_id=pytest_id(each.test_id)) for each in story.results]
    shop = stack.project(story)

    assert "Claimed: tests.test_cart::test_total" in shop.cli("claim", TEST).stdout
    assert shop.cli("rename", TEST, "tests/test_cart.py::TestSum::test_all").exit_code == 0
    stack.settle()
    shown = json.loads(shop.cli("show", "tests/test_cart.py::TestSum::test_all", "--json").stdout)
    assert (shown["test_id"], shown["quarantined"]) == ("tests.test_cart.TestSum::test_all", True)
