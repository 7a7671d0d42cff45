"""Reading Avro records that are mostly alike, as the attempts of one job are.

A record is its fields' bytes in a row. So where a section of it has the same bytes as in the record
before, it has the same values, and need not be read again.
"""

from collections.abc import Collection
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

Fields = dict[str, Any]


class SectionReader:
    """Safe in any thread. No section may use a named type that another one defines."""

    def __init__(self, schema: dict[str, Any], first_fields: Collection[str]) -> None:
        sections: list[list[Fields]] = [[]]
        for field in schema["fields"]:
            if field["name"] in first_fields:
                sections.append([])
            sections[-1].append(field)
        self._first, *self._others = [parse_schema(schema | {"fields": own}) for own in sections]
        # The bytes that each of the others last had, and their values.
        self._last: list[tuple[bytes, Fields] | None] = [None] * len(self._others)

    def read(self, message: bytes, start: int) -> tuple[Fields, int]:
        """The record that begins at `start`, and where it ends."""
        body = BytesIO(message)
        body.seek(start)
        record: Any = schemaless_reader(body, self._first)
        start = body.tell()
        for index, last in enumerate(self._last):
            if last is None or not message.startswith(last[0], start):
                body.seek(start)
                values: Any = schemaless_reader(body, self._others[index])
                last = self._last[index] = message[start : body.tell()], values
            record |= last[1]
            start += len(last[0])
        return record, start
