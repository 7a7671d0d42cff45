import pytest

from flakeband.events import ScoreParts
from flakeband.scoring.budget import budget, expected_green
from flakeband.scoring.statistics import rate
from tests.builders import Story, sound


@pytest.mark.parametrize(
    ("green", "tests", "expected"),
    [(0.95, 200, 0.000256), (0.9, 200, 0.000527), (0.9, 40, 0.00263)],
)
def test_the_budget_keeps_the_suite_at_its_target(green, tests, expected):
    assert budget(green, tests) == pytest.approx(expected, rel=2e-3)
    assert expected_green([budget(green, tests)] * tests) == pytest.approx(green)


def test_a_rate_has_its_wilson_interval():
    measured = rate(10, 100)
    assert (measured.low, measured.high) == pytest.approx((0.0552, 0.1744), abs=1e-4)


def test_the_score_weighs_its_four_parts():
    card = Story().runs("." * 15 + "F.F.F").card()
    assert card.score_parts == ScoreParts(0.15, 0, 0, 0.6)
    assert card.score == round(0.35 * 0.15 + 0.25 + 0.2 * 0.6, 3)


def test_the_score_is_zero_once_the_failure_leaves_the_window():
    story = Story().runs("F" + "." * 19)
    assert story.card().score > 0
    assert story.runs(".").card().score == 0


def test_scattered_reasons_lower_the_score_and_raise_the_entropy_trend():
    story = Story().runs("F.F" + "." * 13).runs("F.", fail_reason="CRASH")
    card = story.runs("F.", fail_reason="DATA_ERROR").card()
    assert card.score_parts.entropy == pytest.approx(0.9464, abs=1e-4)
    assert card.entropy_trend == 1


def test_one_commit_gives_only_its_three_earliest_attempts():
    story = Story().runs("." * 17).runs("...FFFFFF", commit_sha="same", branch="change")
    assert story.card().score == 0


def test_distinct_jobs_of_a_commit_come_before_retries():
    card = Story().runs("." * 17).runs("fff", commit_sha="same").card()
    assert card.score_parts.failure_rate == 3 / 20


def test_the_environment_gap_needs_enough_runs_in_both():
    story = (
        Story().runs("....", env_tier="ci_runner").runs("FF", env_id="rig", env_tier="target_hw")
    )
    assert story.card().score_parts.environment_gap == 0
    card = story.runs(".F", env_id="rig", env_tier="target_hw").card()
    assert card.score_parts.environment_gap == card.tier_gap == 0.75


def test_flake_rates_cover_runs_that_the_card_no_longer_remembers():
    story = Story().runs("f........." * 20).runs("f" + "." * 49, branch="change")
    card = story.card()
    assert (card.flake_rate.hits, card.flake_rate.runs) == (21, 250)
    assert (card.default_flake_rate.hits, card.default_flake_rate.runs) == (20, 200)


def test_the_flake_rate_forgets_after_thirty_days():
    assert Story().runs("ff" + "." * 40, hours=24).card().flake_rate.hits == 0


def test_with_no_retries_the_flake_rate_cannot_be_measured():
    assert not sound().runs("F.").card().flake_rate_measurable
    assert sound().runs("f.").card().flake_rate_measurable


def test_instability_is_the_daily_spread_times_the_share_of_changes():
    assert Story().runs(".F" * 15, hours=24).card().instability == 0.5
    assert Story().runs("." * 15 + "F" * 15, hours=24).card().instability == round(0.5 / 29, 3)


def test_skips_are_not_runs():
    assert Story().runs(".ss.").card().strip == ".."


def test_the_budget_follows_the_whole_pipeline_and_not_the_shard():
    story = Story(neighbours=9).runs("...", run_id="pipeline").runs(".")
    assert story.card().suite_size == 30
