from datetime import timedelta

import pytest

from flakeband.backtest import Backtest
from flakeband.errors import FlakebandError
from flakeband.policy import ReleasePolicy, parse_policy
from flakeband.scoring.rules.release import release_streak
from tests.builders import FAULT, TEST, Story, quarantined, sound


@pytest.mark.parametrize(("noise", "streak"), [(0.9, 30), (0.1, 66), (0.05, 135), (0.01, 300)])
def test_the_rarer_the_flake_the_longer_the_streak_that_releases_it(noise, streak):
    assert release_streak(noise, ReleasePolicy()) == streak


def test_a_clean_streak_releases_on_the_run_that_the_card_names():
    story = quarantined()
    card = story.card()
    story.runs("." * (card.release_streak - card.clean_streak - 1))
    assert story.card().quarantined
    story.runs(".")
    assert (story.card().band, story.transitions()[-1].rule) == ("green", "clean_streak")


def test_a_rare_flake_that_passes_ten_times_is_not_released():
    assert sound().runs("f" + "." * 60 + "f" + "." * 100).card().quarantined


def test_time_alone_and_skips_release_nothing():
    assert quarantined().runs("s" * 310).runs("...", hours=24 * 90).card().quarantined


def test_another_flake_restarts_the_streak_and_a_branch_fault_does_not():
    assert quarantined().runs("f..").card().clean_streak == 2
    assert quarantined().runs("F", FAULT, branch="change").runs("..").card().clean_streak == 6


def test_signatures_do_not_expire_while_the_test_is_held():
    story = quarantined().runs("f...." * 40, "OSError: port is busy", hours=24)
    assert story.rule() == "known_flake"


def test_a_released_test_is_held_again_by_one_more_flake():
    story = quarantined().runs("." * 60)
    assert not story.card().quarantined
    assert story.runs("f").card().quarantined


def test_heavy_noise_is_red_and_two_flakes_in_a_row_are_not():
    assert sound().runs("ff").card().band == "orange"
    assert sound().runs("f." * 15).card().band == "red"


def test_a_score_must_fall_below_its_threshold_by_the_hysteresis():
    story = sound().runs("F", branch="change").runs("." * 10)
    assert (story.card().score, story.card().band) == (0.268, "yellow")


def test_never_quarantine_is_never_quarantined():
    card = quarantined(
        'tests = [{match = "tests/test_cart.py::*", never_quarantine = true}]'
    ).card()
    assert card.band == "yellow"
    assert "never to quarantine" in card.why


def test_a_changed_policy_takes_effect_with_no_data_lost():
    story = quarantined("evidence = {witnesses = 50, blips = 50}")
    assert not story.card().quarantined
    story.backtest.policy = parse_policy("")
    assert story.order("recheck").card().quarantined
    story.backtest.policy = parse_policy('tests = [{match = "*", never_quarantine = true}]')
    assert not story.order("recheck").card().quarantined
    story.backtest.policy = Backtest().policy
    assert story.order("recheck").card().flake_rate.hits == 6
    assert story.card().quarantined


@pytest.mark.parametrize(
    ("choice", "marks"), [("score", "F.FF.FF"), ("instability", "F." * 14 + "F")]
)
def test_a_team_can_quarantine_on_a_figure(choice, marks):
    story = Story(f'quarantine_on = "{choice}"').runs("." * 3 + marks, hours=24)
    assert story.card().quarantined
    assert not Story().runs("." * 3 + marks[:7], hours=24).card().quarantined
    assert story.runs(".").rule(FAULT) == "new_signature"


def test_a_manual_hold_covers_a_broken_test_until_it_expires():
    story = sound().runs("FFFF").order("hold", command_id="h", signatures=["any"], expires_at=1)
    assert story.rule(FAULT) == "manual_hold"
    assert story.order("expire", command_id="expire-other").card().quarantined
    story.order("expire", command_id="expire-h")
    assert (story.rule(), story.transitions()[-1].rule) == ("broken", "hold_expired")


def test_a_manual_hold_excuses_only_the_signatures_that_it_names():
    story = sound().runs("F")
    story.order("hold", signatures=[story.card().signatures[0].signature])
    assert (story.rule(), story.rule(FAULT)) == ("manual_hold", "new_signature")


def test_a_manual_release_stands_against_new_evidence_until_it_expires():
    story = quarantined().order("release", command_id="r", expires_at=1).runs("f..f")
    assert not story.card().quarantined
    assert story.order("expire", command_id="expire-r").card().quarantined


def test_a_fixed_test_is_on_probation_until_its_streak_is_done():
    story = quarantined().order("claim").order("verdict", verdict="fixed", root_cause="defect")
    assert (story.card().status, story.card().quarantined) == ("probation", False)
    assert story.rule() == "not_quarantined"
    assert story.card().why.startswith("on probation")
    assert story.card().why.endswith("since its release")
    assert story.runs("." * 29).card().status == "probation"
    assert story.runs("." * 40).card().status == "stable"


def test_a_flake_on_probation_quarantines_again_and_voids_the_verdict():
    card = quarantined().order("verdict", verdict="fixed").runs("..f").card()
    assert (card.quarantined, card.verdict, card.claim) == (True, None, None)


def test_a_repeated_command_changes_nothing():
    story = quarantined().order("claim", command_id="c")
    before = story.card()
    assert story.order("claim", command_id="c").card() == before


def test_a_renamed_test_keeps_its_history_and_its_quarantine():
    story = quarantined().job({"new": "."}).order("rename", other_test_id="new")
    card = story.card("new")
    assert (card.quarantined, card.former_ids, card.flake_rate.runs) == (True, [TEST], 71)
    assert story.gate(marks={"new": "F"}).excused
    assert (story.card().band, story.card().renamed_to) == ("green", "new")


@pytest.mark.parametrize("card", [None, b"", b"\xc1junk"])
def test_a_command_with_a_bad_state_is_refused_and_changes_nothing(card):
    story = quarantined()
    with pytest.raises(FlakebandError, match="no readable scorer state"):
        story.order("adopt", card=card)
    assert story.card().quarantined


def test_only_the_default_branch_changes_the_owner():
    story = Story().runs(".", test_owner="@cart").runs(".", test_owner="@me", branch="change")
    assert story.card().owner == "@cart"
    assert story.runs(".", test_owner="@shop").card().owner == "@shop"


def test_an_unmerged_fix_releases_nothing_however_often_it_runs():
    story = quarantined().runs("." * 200, branch="the-fix")
    assert story.card().quarantined
    assert story.rule(branch="other") == "known_flake"
    assert not story.runs("." * 60).card().quarantined


def test_a_flaky_run_that_began_before_the_fix_does_not_end_probation():
    story = quarantined()
    began = story.now + timedelta(minutes=1)
    story.now += timedelta(minutes=30)
    card = story.order("verdict", verdict="fixed").runs("f", started_at=began).runs(".").card()
    assert (card.status, card.verdict.verdict) == ("probation", "fixed")
    assert story.runs("f").card().quarantined


BY_RATE = 'quarantine_on = "flake_rate"'


def test_a_flake_rate_over_the_budget_quarantines_from_thirty_default_branch_runs():
    story = Story(BY_RATE).runs("f" + "." * 28).runs("....", branch="change")
    assert not story.card().quarantined
    card = story.runs(".").card()
    assert (card.quarantined, card.rule) == (True, "flake_rate")
    assert "1 of 30 runs of the default branch" in card.why
    assert story.rule(branch="other") == "known_flake"
    assert story.rule(FAULT, branch="other") == "new_signature"


def test_neither_a_branch_nor_a_regression_raises_the_flake_rate_that_quarantines():
    assert not sound(BY_RATE).runs("fff", branch="change").runs("FFFF..").card().quarantined


def test_a_flake_rate_within_the_budget_quarantines_nothing():
    story = sound(BY_RATE + "\n[budget]\ngreen = 0.3").runs("f..")
    assert not story.card().quarantined
    assert story.runs("f").card().quarantined
