import pytest

from tests.builders import FAULT, TEST, Story, sound


def kinds(story):
    return [item.kind for item in story.card().evidence]


def test_one_flake_is_yellow_and_two_are_a_quarantine():
    story = sound().runs("f....")
    assert (story.card().band, story.card().status) == ("yellow", "flaky")
    story.runs("f")
    assert [(t.from_band, t.to_band) for t in story.transitions()] == [
        ("green", "yellow"),
        ("yellow", "orange"),
    ]
    assert [item.job_id for item in story.transitions()[-1].evidence] == ["job-41", "job-46"]


@pytest.mark.parametrize("marks", ["F.", ".F"])
def test_proof_spans_the_jobs_of_one_commit(marks):
    assert kinds(sound().runs(marks, commit_sha="same")) == ["proof"]


@pytest.mark.parametrize("field", ["env_id", "model_version", "data_version"])
def test_a_pass_in_another_setting_proves_nothing(field):
    story = sound().runs("F", commit_sha="same").runs(".", commit_sha="same", **{field: "other"})
    assert kinds(story) == []


def test_legs_that_cannot_be_told_apart_prove_nothing_about_each_other():
    story = sound().runs("F.", commit_sha="same", branch="change", env_ambiguous=True)
    assert "proof" not in kinds(story)


def test_with_no_commit_proof_holds_within_a_job_and_each_job_is_a_witness():
    assert kinds(Story().runs("F.", commit_sha=None)) == []
    assert Story().runs("f.f.f", commit_sha=None).card().quarantined


def test_one_commit_is_one_witness():
    assert not sound().runs("ffff", commit_sha="same").card().quarantined


def test_one_branch_is_one_witness_however_often_it_runs():
    assert not sound().runs("ffffff", branch="change").card().quarantined


def test_a_stack_of_branches_with_its_own_race_quarantines_nothing():
    story = sound()
    for n in range(6):
        story.runs("f", branch=f"stack-{n}").runs("..")
    assert not story.card().quarantined


def test_a_rare_flake_on_three_branches_on_three_days_is_quarantined():
    story = sound()
    for n in range(3):
        assert not story.card().quarantined
        story.runs("." * 30).runs("f", branch=f"change-{n}")
    assert story.card().quarantined


def test_a_thin_history_needs_three_proofs_and_has_no_blips():
    assert not Story().runs("f.f.").card().quarantined
    assert Story().runs("f.f.f").card().quarantined
    assert not Story().runs(".F.F.F.F.F.").card().quarantined


def test_three_blips_quarantine_a_test_that_is_never_retried():
    story = sound().runs("F....FF....")
    assert not story.card().quarantined
    assert not story.runs("F").card().quarantined
    assert story.runs(".").card().quarantined


def test_three_failures_in_a_row_are_no_blip():
    assert kinds(sound().runs("FFF..")) == []


def test_short_regressions_that_differ_are_no_flake():
    story = sound()
    for error in "KeyError: 'a'", "TypeError: no", "ValueError: bad":
        story.runs("F....", error)
    assert not story.card().quarantined


def test_a_regression_that_branches_inherit_is_no_blip():
    story = sound().runs("F")
    for n in range(3):
        story.runs("F", branch=f"change-{n}")
    assert kinds(story.runs("..")) == []


def test_failures_on_branches_alone_are_no_evidence():
    story = sound()
    for n in range(12):
        story.runs("F", branch=f"change-{n}").runs(".")
    assert kinds(story) == []


def test_echoes_back_two_blips_but_not_one():
    story = sound().runs("F..")
    for n in range(6):
        story.runs("F", branch=f"stale-{n}").runs("..")
    assert not story.card().quarantined
    assert story.runs("F.").card().quarantined


def test_the_policy_can_admit_the_default_branch_only():
    def story(policy):
        return sound(policy).runs("f..").runs("f", branch="change")

    assert story("").card().quarantined
    assert not story("evidence.default_branch_only = true").card().quarantined


def test_on_benches_the_witnesses_come_from_two_boards():
    story = sound(hardware_id="rig-1").runs("f.f.f.", hardware_id="rig-2")
    assert not story.card().quarantined
    assert "one board" in story.card().why
    assert story.runs("f", hardware_id="rig-1").card().quarantined


def test_a_test_that_has_only_one_board_can_be_quarantined():
    assert sound(hardware_id="rig-1").runs("f.f", hardware_id="rig-1").card().quarantined


def test_noise_within_the_budget_is_not_quarantined():
    assert not Story(neighbours=0).runs("." * 40 + "f" + "." * 30 + "f").card().quarantined


def test_evidence_lasts_thirty_days_or_thirty_runs_whichever_reaches_further():
    assert sound().runs("f" + "." * 150 + "f").card().quarantined
    assert sound().runs("f" + "." * 20 + "f", hours=24 * 7).card().quarantined
    assert not sound().runs("f" + "." * 40 + "f", hours=24).card().quarantined


def test_an_incident_counts_for_and_against_no_test():
    story = sound()
    outage = dict.fromkeys([TEST, *story.neighbours[:9]], "f")
    for _ in range(4):
        story.job(outage, "ConnectionError: refused").runs(".")
    card = story.card()
    assert (card.band, card.score, card.flake_rate.runs) == ("green", 0, 44)
    assert card.strip.endswith("i.i.i.i.")
    assert len(story.findings("incident")) == 4


@pytest.mark.parametrize(
    ("tests", "failing", "error", "incident"),
    [
        (100, 10, FAULT, True),
        (100, 9, FAULT, False),
        (15, 3, FAULT, True),
        (16, 3, FAULT, False),
        (4, 2, FAULT, False),
        (20, 16, None, False),
        (20, 17, None, True),
        (9, 9, None, False),
    ],
)
def test_what_makes_an_incident(tests, failing, error, incident):
    story = Story(neighbours=tests)
    story.job(dict.fromkeys(story.neighbours[:failing], "F"), error)
    assert bool(story.findings("incident")) == incident


def test_failures_with_no_text_are_said_to_be_a_mute_by_name():
    story = sound().runs("f..f", error=None)
    assert "mute by name" in story.card().excuses[0].why
    assert (story.rule(None), story.rule(FAULT)) == ("known_flake", "new_signature")
