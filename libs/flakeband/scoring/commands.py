"""What people's orders do to a card."""

import msgspec

from flakeband.events import Command, Order
from flakeband.policy import Policy
from flakeband.scoring.bands import release, set_release_streak
from flakeband.scoring.card import KEY_BYTES, Card
from flakeband.scoring.memory import remember

REMEMBERED_COMMANDS = 16
MAX_FORMER_IDS = 8


def obey(card: Card, command: Command, policy: Policy) -> None:
    order = Order(
        command_id=command.command_id,
        action=command.action,
        actor=command.actor,
        at=command.at,
        reason=command.reason,
        signatures=tuple(command.signatures),
        expires_at=command.expires_at,
        verdict=command.verdict,
        root_cause=command.root_cause,
    )
    match command.action:
        case "hold":
            card.manual = order
        case "release":
            card.manual = order
            release(card, command.at, "manual_release")
        case "expire" if card.manual and card.manual.expiry_id == command.command_id:
            card.manual, card.rule = None, "hold_expired"
        case "claim":
            card.claim = order
        case "verdict":
            card.verdict = order
            if command.verdict == "fixed":
                set_release_streak(card, policy)
                release(card, command.at, "verdict_fixed")
                card.manual, card.probation, card.clean_streak = None, True, 0


def hand_over(card: Card, command: Command) -> tuple[Card, Command]:
    """The first half of a rename: what is left under the old id, and the order for the new one."""
    assert command.other_test_id is not None
    adopt = msgspec.structs.replace(
        command,
        command_id=f"adopt-{command.command_id}",
        action="adopt",
        test_id=command.other_test_id,
        other_test_id=card.test_id,
        card=msgspec.msgpack.encode(card),
    )
    left = Card(card.project, card.test_id, card.sequence, band=card.band, rule="renamed")
    left.commands, left.renamed_to = card.commands, command.other_test_id
    return left, adopt


def adopt(card: Card, old: Card, policy: Policy) -> Card:
    """The old test's card under the new id, with the runs that the new id has had meanwhile."""
    for index, run in enumerate(card.runs):
        key = bytes(card.keys[index * KEY_BYTES : (index + 1) * KEY_BYTES])
        if key not in old.keys:
            remember(old, key, run, card.places[run.place], policy.evidence.days)
    old.former_ids = [*old.former_ids, *card.former_ids, old.test_id][-MAX_FORMER_IDS:]
    old.test_id, old.sequence, old.band = card.test_id, card.sequence, card.band
    old.commands, old.open_runs = card.commands, card.open_runs
    old.summaries |= card.summaries
    old.owner, old.test_file = card.owner or old.owner, card.test_file or old.test_file
    old.manual, old.held = card.manual or old.manual, card.held or old.held
    old.held_why = old.held_why or card.held_why
    old.release_streak = old.release_streak or card.release_streak
    return old
