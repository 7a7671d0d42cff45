"""Reading and writing Avro records that are mostly alike, as the attempts of one job are.

A record is its fields' bytes in a row. So a section of it that is the same as in the record before
need not be read or written again.
"""

from collections.abc import Collection
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader, schemaless_writer
from msgspec.msgpack import encode as pack

Fields = dict[str, Any]


class _Section:
    def __init__(self, schema: Any) -> None:
        self.schema, self.names = schema, [field["name"] for field in schema["fields"]]
        # Its bytes, and their values. Each pair is replaced whole, so any thread may use it.
        self.last_read: tuple[bytes, Fields] | None = None
        # Its values as MessagePack, which is quick to make and cannot change; and its bytes.
        self.last_written = b"", b""


class SectionCodec:
    """A section begins at each of `first_fields`. The head before them differs in every record."""

    def __init__(self, schema: Fields, first_fields: Collection[str]) -> None:
        parts: list[list[Fields]] = [[]]
        for field in schema["fields"]:
            if field["name"] in first_fields:
                parts.append([])
            parts[-1].append(field)
        named_types: Fields = {}
        parsed = []
        for number, fields in enumerate(parts):
            part = schema | {"name": f"{schema['name']}{number}", "fields": fields}
            # fastavro copies these at each call, so a section has only those named so far.
            parsed.append(parse_schema(part, named_types := dict(named_types)))
        self._head, self._sections = parsed[0], list(map(_Section, parsed[1:]))

    def read(self, message: bytes, start: int) -> tuple[Fields, int]:
        """The record that begins at `start`, which may lack its nulls; and where it ends."""
        body = BytesIO(message)
        body.seek(start)
        record: Any = schemaless_reader(body, self._head)
        start = body.tell()
        for section in self._sections:
            last = section.last_read
            if last is None or not message.startswith(last[0], start):
                body.seek(start)
                read: Any = schemaless_reader(body, section.schema)
                values = {name: value for name, value in read.items() if value is not None}
                last = section.last_read = message[start : body.tell()], values
            record |= last[1]
            start += len(last[0])
        return record, start

    def write(self, record: Fields) -> bytes:
        written = _written(record, self._head)
        for section in self._sections:
            last, values = section.last_written, pack([*map(record.get, section.names)])
            if last[0] != values:
                last = section.last_written = values, _written(record, section.schema)
            written += last[1]
        return written


def _written(record: Fields, schema: Any) -> bytes:
    body = BytesIO()
    schemaless_writer(body, schema, record)
    return body.getvalue()
