"""Putting a card that was worked out from history in the place of the scorer's own."""

from flakeband.policy import Policy
from flakeband.scoring.card import KEY_BYTES, REMEMBERED_RUNS, Card
from flakeband.scoring.memory import remember

ID_PREFIX = "rebuild-"


def take_over(card: Card, rebuilt: Card, policy: Policy) -> Card:
    """Events go on arriving while history is read, and none of them may be undone."""
    orders = [name for name in card.commands if not name.startswith(ID_PREFIX)]
    if orders and orders[-1] not in rebuilt.commands:
        return card
    for index, run in enumerate(card.runs):
        key = bytes(card.keys[index * KEY_BYTES : (index + 1) * KEY_BYTES])
        forgotten = len(rebuilt.runs) == REMEMBERED_RUNS and run.at <= rebuilt.runs[0].at
        if key not in rebuilt.keys and not forgotten:
            remember(rebuilt, key, run, card.places[run.place], policy.evidence.days)
    rebuilt.open_runs |= card.open_runs
    rebuilt.summaries |= card.summaries
    rebuilt.commands = [*rebuilt.commands, card.commands[-1]]
    if card.sequence >= rebuilt.sequence:
        rebuilt.sequence, rebuilt.band = card.sequence, card.band
        rebuilt.band_since, rebuilt.quarantined_since = card.band_since, card.quarantined_since
    return rebuilt
