"""What reaches the scorer while history is being read must outlast the rebuilt card."""

from flakeband.scoring.step import STATE
from tests.builders import PROJECT, TEST, quarantined


def packed(story):
    return STATE.pack(story.backtest.state(PROJECT, TEST))


def test_runs_that_came_meanwhile_are_kept():
    story = quarantined().runs("." * 5 + "f...." * 20)
    read = packed(story)
    before = story.runs(".f.").card()

    after = story.order("rebuild", card=read).card()

    assert (after.strip, after.flake_rate, after.band) == (
        before.strip,
        before.flake_rate,
        before.band,
    )
    assert after.sequence > before.sequence


def test_an_order_that_came_meanwhile_is_not_undone():
    story = quarantined()
    read = packed(story)

    story.order("release", expires_at=2**42).order("rebuild", card=read)

    assert not story.card().quarantined
