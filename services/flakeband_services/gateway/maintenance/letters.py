"""Dead letters: listing them, and sending again those that can now be processed."""

from msgspec.structs import replace

from flakeband.api.answers import Page
from flakeband.api.maintenance import Place, Replayed
from flakeband.errors import FlakebandError
from flakeband.events import DeadLetter, Event
from flakeband.events.catalogue import TOPICS, key_of
from flakeband.events.codec import decode, decode_record
from flakeband_services.gateway.scope import Paging, Platform

_WAITING = "dead_letters FINAL WHERE replayed_at IS NULL"


def waiting(platform: Platform, paging: Paging) -> Page[DeadLetter]:
    """Without their values, which may be large."""
    warehouse = platform.warehouse
    found = warehouse.rows(
        DeadLetter,
        f"""SELECT topic, partition, offset, at, cause,
            JSONExtract(body, 'key', 'Nullable(String)') AS key
        FROM {_WAITING} ORDER BY topic, partition, offset {paging.sql}""",
    )
    return paging.page(found, warehouse.column(f"SELECT count() FROM {_WAITING}")[0])


def at_places(platform: Platform, places: list[Place]) -> dict[Place, DeadLetter]:
    found = platform.warehouse.events(
        DeadLetter,
        """SELECT body FROM dead_letters FINAL
        WHERE (topic, partition, offset) IN {places:Array(Tuple(String, UInt32, Int64))}
        ORDER BY topic, partition, offset""",
        places=[(place.topic, place.partition, place.offset) for place in places],
    )
    return {Place(letter.topic, letter.partition, letter.offset): letter for letter in found}


def replay(platform: Platform, places: list[Place]) -> Replayed:
    letters = at_places(platform, places)
    kept = {str(place): "there is no such letter" for place in places if place not in letters}
    events: list[Event] = []
    marks: list[Event] = []
    for place, letter in letters.items():
        try:
            events.append(_mended(platform, letter))
            marks.append(replace(letter, replayed_at=platform.clock()))
        except FlakebandError as error:
            kept[str(place)] = str(error)
    # A failure between the two leaves letters to replay again, and a repeat changes nothing.
    platform.log.append(events)
    platform.log.append(marks)
    platform.settle(0.5)
    return Replayed(len(events), kept)


def _mended(platform: Platform, letter: DeadLetter) -> Event:
    """A wrong key or partition is put right by sending the event as any other."""
    if letter.replayed_at is not None:
        raise FlakebandError("it has been replayed already")
    if letter.topic not in TOPICS:
        raise FlakebandError("its topic is not one of this version's")
    event = decode_record(letter.topic, key_of(decode(letter.value or b"")).encode(), letter.value)
    version = getattr(event, "policy_version", 0)
    if version and not platform.latest.stored_policy(getattr(event, "project", ""), version):
        raise FlakebandError(f"its policy version, {version}, does not exist")
    return event
