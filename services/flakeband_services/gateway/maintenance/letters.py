"""Dead letters: listing them, sending again those that can now be processed, and dismissing."""

from collections.abc import Iterable

from msgspec.structs import replace

from flakeband.api.answers import Page
from flakeband.api.maintenance import Dismissed, Place, Replayed
from flakeband.errors import FlakebandError
from flakeband.events import DeadLetter, Event, FailedKey
from flakeband.events.catalogue import TOPICS, key_of
from flakeband.events.codec import decode, decode_record
from flakeband_services.gateway.scope import Paging, Platform

_PLACES = "{places:Array(Tuple(String, UInt32, Int64))}"
_BRIEF = "topic, partition, offset, at, cause, JSONExtract(body, 'key', 'Nullable(String)') AS key"
_WAITING = "dead_letters FINAL WHERE replayed_at IS NULL AND dismissed_at IS NULL"


def waiting(platform: Platform, paging: Paging) -> Page[DeadLetter]:
    """Without their values, which may be large."""
    warehouse = platform.warehouse
    found = warehouse.rows(
        DeadLetter,
        f"SELECT {_BRIEF} FROM {_WAITING} ORDER BY topic, partition, offset {paging.sql}",
    )
    return paging.page(found, warehouse.column(f"SELECT count() FROM {_WAITING}")[0])


def at_places(platform: Platform, places: list[Place]) -> dict[Place, DeadLetter]:
    found = platform.warehouse.events(
        DeadLetter,
        f"""SELECT body FROM dead_letters FINAL WHERE (topic, partition, offset) IN {_PLACES}
        ORDER BY topic, partition, offset""",
        places=_as_tuples(places),
    )
    return {_place_of(letter): letter for letter in found}


def replay(platform: Platform, places: list[Place]) -> Replayed:
    letters = at_places(platform, places)
    kept = {str(place): "there is no such letter" for place in places if place not in letters}
    events: list[Event] = []
    marks: list[DeadLetter] = []
    for place, letter in letters.items():
        try:
            events.append(_mended(platform, letter))
            marks.append(replace(letter, replayed_at=platform.clock()))
        except FlakebandError as error:
            kept[str(place)] = str(error)
    # A failure between the two leaves letters to replay again, and a repeat changes nothing.
    platform.log.append(events)
    # An event that fails again makes a newer letter, which keeps its key failed.
    platform.settle(0.5)
    _close(platform, marks, places)
    return Replayed(len(events), kept)


def dismiss(platform: Platform, places: list[Place]) -> Dismissed:
    """Give up on letters. Their keys go on without those events."""
    letters = at_places(platform, places)
    # Retention may have removed the letter for which a key still waits.
    awaited = {_place_of(failed) for failed in platform.latest.failed_keys()}
    kept, marks = {}, []
    for place in dict.fromkeys(places):
        if place not in letters:
            if place not in awaited:
                kept[str(place)] = "there is no such letter"
        elif closed := _closed_already(letters[place]):
            kept[str(place)] = closed
        else:
            marks.append(replace(letters[place], dismissed_at=platform.clock()))
    _close(platform, marks, places)
    return Dismissed(len(set(places)) - len(kept), kept)


def _close(platform: Platform, marks: list[DeadLetter], named: list[Place]) -> None:
    """Take letters off the list, and resolve each of their failed keys that has none left."""
    keys, places = {(letter.topic, letter.key) for letter in marks}, set(named)
    concerned = [
        failed
        for failed in platform.latest.failed_keys()
        if (failed.topic, failed.key.encode()) in keys or _place_of(failed) in places
    ]
    # If history lacks a key's newest letter, it may only be behind.
    known = {*places, *at_places(platform, list(map(_place_of, concerned)))}
    others = platform.warehouse.rows(
        DeadLetter,
        f"""SELECT {_BRIEF} FROM {_WAITING} AND (topic, partition, offset) NOT IN {_PLACES}
        LIMIT 1 BY topic, key""",
        places=_as_tuples(map(_place_of, marks)),
    )
    waiting_keys = {(letter.topic, letter.key) for letter in others}
    resolved = [
        replace(failed, resolved=True)
        for failed in concerned
        if _place_of(failed) in known and (failed.topic, failed.key.encode()) not in waiting_keys
    ]
    platform.log.append([*marks, *resolved])
    platform.settle(0.5)


def _as_tuples(places: Iterable[Place]) -> list[tuple[str, int, int]]:
    return [(place.topic, place.partition, place.offset) for place in places]


def _place_of(found: DeadLetter | FailedKey) -> Place:
    return Place(found.topic, found.partition, found.offset)


def _closed_already(letter: DeadLetter) -> str | None:
    if letter.replayed_at is not None:
        return "it has been replayed already"
    return None if letter.dismissed_at is None else "it has been dismissed already"


def _mended(platform: Platform, letter: DeadLetter) -> Event:
    """A wrong key or partition is put right by sending the event as any other."""
    if letter.replayed_at is not None:
        raise FlakebandError("it has been replayed already")
    if not letter.value:
        raise FlakebandError("it holds no event; dismiss it")
    if letter.topic not in TOPICS:
        raise FlakebandError("its topic is not one of this version's")
    event = decode_record(letter.topic, key_of(decode(letter.value)).encode(), letter.value)
    version = getattr(event, "policy_version", 0)
    if version and not platform.latest.stored_policy(getattr(event, "project", ""), version):
        raise FlakebandError(f"its policy version, {version}, does not exist")
    return event
