from flakeband.events import Command, Finding
from flakeband.events.terms import HOUR
from flakeband.quarantine import entries
from tests.builders import quarantined, sound

NOW = 2_000_000_000_000


class Desk:
    """The quarantine service, fed from a story."""

    def __init__(self, story):
        self.story, self.listing, self.outputs = story, None, []

    def sync(self, card=None):
        self.listing, outputs = entries.step(self.listing, card or self.story.card(), self._policy)
        self.outputs += outputs
        return outputs

    def tick(self, hours):
        self.sync()
        now, due = NOW + hours * HOUR, entries.due(self.listing)
        if due is not None and due <= now:
            self.outputs += entries.tick(self.listing, now, self._policy)
        return self

    def sent(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    def _policy(self, *_):
        return self.story.backtest.policy


def red():
    return sound('routing.lead = "@lead"').runs("f." * 15, test_owner="@cart")


def test_a_sound_test_is_never_listed():
    assert not Desk(sound()).sync()


def test_an_entry_is_written_only_when_it_changes():
    desk = Desk(quarantined())
    assert desk.sync()[0].quarantined
    desk.story.runs("..")
    assert not desk.sync()
    desk.story.runs("." * 60)
    assert not desk.sync()[0].listed


def test_an_older_scorecard_changes_nothing():
    desk = Desk(quarantined())
    old = desk.story.card()
    desk.story.order("release")
    desk.sync()
    assert not desk.sync(old)


def test_red_with_no_verdict_escalates_to_the_lead_once():
    desk = Desk(red()).tick(0)
    desk.story.order("claim")
    assert not desk.tick(47).sent(Finding)
    desk.tick(48).story.runs("f.")
    assert [f.owners for f in desk.tick(500).tick(900).sent(Finding)] == [["@lead", "@cart"]]


def test_a_verdict_meets_the_deadline():
    desk = Desk(red()).tick(0)
    desk.story.order("verdict", verdict="observe", root_cause="env_issue")
    assert not desk.tick(100).sent(Finding)


def test_for_orange_a_claim_is_enough():
    assert Desk(quarantined()).tick(0).tick(48).sent(Finding)
    assert not Desk(quarantined().order("claim")).tick(0).tick(48).sent(Finding)


def test_an_expiry_goes_back_to_the_scorer_once_and_ends_the_hold():
    desk = Desk(sound().order("hold", signatures=["any"], expires_at=NOW + 5 * HOUR))
    assert not desk.tick(4).sent(Command)
    (expiry,) = desk.tick(5).tick(6).sent(Command)
    desk.story.backtest.learn([expiry])
    assert not desk.sync()[0].quarantined
