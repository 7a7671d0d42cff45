"""Events as Avro in Confluent's framing: a zero byte, a four-byte schema id, then the body."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from fastavro.read import LOGICAL_READERS

from flakeband.errors import FlakebandError
from flakeband.events import Attempt, Event, PolicyVersion, QuarantineEntry, Scorecard, Suite
from flakeband.events.catalogue import TOPICS, TYPE_NUMBERS, key_of
from flakeband.events.parts import IN_PARTS, Headers, fits
from flakeband.events.release1 import cut_short, for_release1
from flakeband.events.sections import SectionCodec
from flakeband.policy import parse_policy

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the schemas inside the package; a checkout has them at its root.
SCHEMAS = (
    _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parents[1] / "schemas"
)

WHOLE_EVENT = "flakeband-event"
# Where sections begin. Each tells of one thing, such as the job or the test's file.
SECTIONS: dict[type[Event], tuple[str, ...]] = {
    Attempt: ("branch", "test_file", "job_url", "test_blob"),
    Scorecard: ("band", "owner"),
}
_PREFIX_BYTES = 5
# How MessagePack begins a float that is not finite, and an integer over 63 bits. Text, or the
# digits of a float, may match too, which only costs a closer look.
_NOT_FINITE = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]")
_OVER_63_BITS = re.compile(rb"\xcf[\x80-\xff]")
# Many cards have those two bytes somewhere, but few have a field of 19 digits in their JSON.
_19_DIGITS = re.compile(rb'":\d{19}')


class UndecodableError(FlakebandError):
    """A message that is not an event that this version can safely process."""


def encode(event: Event) -> bytes:
    return _write(_newest_prefix(type(event)), event)


def encode_record(event: Event) -> tuple[bytes, Headers]:
    """A Kafka record's value and headers.

    Release 1's gates pass over a value of a later schema, and would go on using an older entry.
    So what they read stays in their schema, and the whole event rides in a header if it differs.
    """
    if not isinstance(event, QuarantineEntry | Suite | PolicyVersion):
        return encode(event), ()
    old = msgspec.convert(for_release1(event), type(event))
    value = _write(_prefix(TYPE_NUMBERS[type(event)] + 1), old)
    return value, () if old == event else [(WHOLE_EVENT, encode(event))]


def head_value(event: Event) -> bytes:
    """The value of the head of an event that goes in parts. Only release 1's gates read it."""
    if isinstance(event, QuarantineEntry | Suite | PolicyVersion):
        key = key_of(event).encode()
        for shown in event, cut_short(event):
            if fits(key, value := encode_record(shown)[0]):
                return value
    return b""


def _write(prefix: bytes, event: Event) -> bytes:
    return prefix + _codec(prefix)[1].write(msgspec.to_builtins(event, builtin_types=(bytes,)))


def check(event: Event) -> int:
    """Raise unless both runtimes could store the event and read it back. Returns about its size."""
    packed = msgspec.msgpack.encode(event)
    _unpacker(type(event))(packed)
    too_large = _OVER_63_BITS.search(packed) and _19_DIGITS.search(msgspec.json.encode(event))
    if too_large or _NOT_FINITE.search(packed):
        decode(encode(event))  # for its error
    return len(packed)


def decode(message: bytes) -> Event:
    """Read an event of any known schema version, and check every field's type and range."""
    kind, codec = _codec(message[:_PREFIX_BYTES])
    try:
        fields, end = codec.read(message, _PREFIX_BYTES)
        # Fields that an older version lacks get their defaults from the type.
        event: Event = msgspec.convert(fields, kind)
    except Exception as error:  # fastavro has no one error for bytes that are not Avro
        raise UndecodableError(f"not a valid {kind.__name__}: {error!r}"[:500]) from error
    if end != len(message):
        raise UndecodableError(f"not a valid {kind.__name__}: bytes follow its last field")
    return event


def decode_record(
    topic: str, key: bytes | None, value: bytes | None, headers: Headers = ()
) -> Event:
    """Decode a Kafka record, and check that it stands under the right topic and key."""
    for name, whole in headers:
        # If a later version wrote the header, the value still says what release 1 needs.
        if name == WHOLE_EVENT:
            with suppress(UndecodableError):
                return decode_record(topic, key, whole)
        elif name == IN_PARTS:
            raise UndecodableError("it was sent in parts, and they cannot all be read")
    event = decode(value or b"")
    if type(event) not in TOPICS[topic].types:
        raise UndecodableError(f"a {type(event).__name__} does not belong on {topic}")
    if topic != "dead-letters" and key != (wanted := key_of(event)).encode():
        # It would be on another partition than the state of its key.
        raise UndecodableError(f"its key must be {wanted[:300]!r}")
    if "/" in getattr(event, "project", ""):
        raise UndecodableError("a project's name cannot hold a slash")
    if isinstance(event, PolicyVersion):
        try:
            parse_policy(event.text)
        except FlakebandError as error:
            raise UndecodableError(str(error)) from error
    return event


def schema_text(schema_id: int) -> str | None:
    known = schema_files().get(schema_id)
    return known[1].read_text(encoding="utf-8") if known else None


@cache
def schema_files() -> dict[int, tuple[type[Event], Path]]:
    """Every version of every schema, by id."""
    return {
        number + int(path.stem[1:]): (kind, path)
        for kind, number in TYPE_NUMBERS.items()
        for path in (SCHEMAS / kind.__name__).glob("v*.avsc")
    }


@cache
def _newest_prefix(kind: type[Event]) -> bytes:
    return _prefix(max(number for number, (of, _) in schema_files().items() if of is kind))


def _prefix(schema_id: int) -> bytes:
    return b"\0" + schema_id.to_bytes(4)


@cache
def _unpacker(kind: type[Event]) -> Callable[[bytes], Event]:
    return msgspec.msgpack.Decoder(kind).decode


@cache
def _codec(prefix: bytes) -> tuple[type[Event], SectionCodec]:
    if len(prefix) < _PREFIX_BYTES or prefix[0] != 0:
        raise UndecodableError("not in Confluent's framing (a zero byte, then a schema id)")
    schema_id = int.from_bytes(prefix[1:])
    if schema_id not in schema_files():
        raise UndecodableError(
            f"schema id {schema_id} is unknown; if a newer flakeband wrote it, upgrade this one"
        )
    kind, path = schema_files()[schema_id]
    schema = json.loads(path.read_bytes(), object_hook=as_python_sees_it)
    return kind, SectionCodec(schema, SECTIONS.get(kind, ()))


def as_python_sees_it(node: dict[str, Any]) -> Any:
    """Keep instants as integers, and have each double checked as it is read."""
    if node.get("logicalType") == "timestamp-millis":
        return "long"
    finite = {"type": "double", "logicalType": "flakeband-finite"}
    if node.get("type") == "double":
        return node | {"type": finite}
    if node.get("type") == ["null", "double"]:
        return node | {"type": ["null", finite]}
    return node


def _finite(number: float, *_schemas: Any) -> float:
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a finite number")
    return number


LOGICAL_READERS["double-flakeband-finite"] = _finite
