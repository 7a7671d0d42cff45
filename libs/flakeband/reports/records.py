"""Small files of JSON lines, read whole: failures to cluster, and labelled examples."""

from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from flakeband.errors import FlakebandError
from flakeband.reports.history import MAX_LINE

Record = TypeVar("Record", bound=msgspec.Struct)


def read_records(path: Path, kind: type[Record], limit: int) -> list[Record]:
    records: list[Record] = []
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):  # noqa: B007
                if line.isspace():
                    continue
                if len(records) == limit or len(line) == MAX_LINE:
                    raise ValueError(
                        f"past the limit of {limit:,} lines of {MAX_LINE:,} characters"
                    )
                records.append(msgspec.convert(_fields(line), kind))
    except UnicodeDecodeError as error:
        raise FlakebandError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise FlakebandError(f"{path}, line {number}: {error}") from error
    except OSError as error:
        raise FlakebandError(f"{path}: {error.strerror}") from error
    return records


def _fields(line: str) -> dict[str, Any]:
    given = msgspec.json.decode(line.lstrip("\ufeff"), type=dict[str, Any])
    fields = {key.lower().replace("-", "_"): value for key, value in given.items()}
    if not {"test_id", "error_message", "stack_trace"} & fields.keys():
        raise ValueError("has none of test_id, error_message and stack_trace")
    if isinstance(labels := fields.get("labels"), list):
        fields["labels"] = [str(label).upper() for label in labels]
    return fields
