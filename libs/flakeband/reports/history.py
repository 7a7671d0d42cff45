"""History lines: JSON Lines, one attempt a line, plain or gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from flakeband.errors import FlakebandError
from flakeband.events import Result

MAX_LINE = 16_000_000
MAX_NAME = 4_000

_GZIP = b"\x1f\x8b"
_DECODE = msgspec.json.Decoder(Result).decode
_STATUSES = {"passed": "pass", "failed": "fail", "error": "fail", "skipped": "skip"}
_NAMES = (
    "test_id", "job_id", "project", "run_id", "branch", "commit_sha", "change_id", "env_id",
    "hardware_id", "model_version", "data_version",
)  # fmt: skip


def is_history(head: bytes) -> bool:
    """Whether a file that begins so holds history lines. Nothing else comes gzipped."""
    first = head.decode("utf-8-sig", errors="replace").lstrip().partition("\n")[0]
    return head.startswith(_GZIP) or bool(re.match(r'(?i)\{.*"(test|job)[_-]id"\s*:', first))


def read_history(path: Path, progress: Callable[[int], None] | None = None) -> Iterator[Result]:
    """`progress` is told now and then how many bytes of the file have been read."""
    number = 0
    try:
        with path.open("rb") as raw:
            stream: BinaryIO | gzip.GzipFile = raw
            if raw.peek(2).startswith(_GZIP):
                stream = gzip.GzipFile(fileobj=raw)
            text = io.TextIOWrapper(stream, encoding="utf-8-sig")
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                try:
                    result = _DECODE(line)
                except msgspec.DecodeError:
                    if line.isspace():
                        continue
                    result = _as_typed_by_hand(line)
                if not (0 < len(result.test_id) <= MAX_NAME and 0 < len(result.job_id) <= MAX_NAME):
                    raise ValueError(f"test_id and job_id need 1 to {MAX_NAME:,} characters each")
                if result.started_at.year < 1970:
                    raise ValueError("started_at is before 1970")
                yield result
                if progress and not number % 4096:
                    progress(raw.tell())
    except UnicodeDecodeError as error:
        raise FlakebandError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise FlakebandError(f"{path}, line {number}: {error}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FlakebandError(f"{path}, after line {number}: broken gzip data ({error})") from error
    except OSError as error:
        raise FlakebandError(f"{path}: {error.strerror}") from error


def _as_typed_by_hand(line: str) -> Result:
    """The slow way, for other letter cases, ids that are numbers, and other spellings of time."""
    if len(line) >= MAX_LINE:
        raise ValueError(f"longer than the limit of {MAX_LINE:,} characters")
    # Files that were joined end to end carry their byte-order marks along.
    given = msgspec.json.decode(line.lstrip("\ufeff"), type=dict[str, Any])
    row = {key.lower().replace("-", "_"): value for key, value in given.items() if value != ""}
    for name in _NAMES:
        if type(row.get(name)) in (int, float):
            row[name] = str(row[name])
    for name, fold in ("status", str.lower), ("env_tier", str.lower), ("fail_reason", str.upper):
        if isinstance(row.get(name), str):
            row[name] = fold(row[name].strip())
    if isinstance(status := row.get("status"), str):
        row["status"] = _STATUSES.get(status, status)
        if row["status"] not in _STATUSES.values():
            raise ValueError(f"status is {status!r}; it must be pass, fail or skip")
    if row.get("started_at") is not None:
        row["started_at"] = _instant(row["started_at"])
    return msgspec.convert(row, Result, strict=False)


def _instant(value: object) -> datetime:
    try:
        if isinstance(value, int | float):  # seconds or milliseconds: they differ a thousandfold
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        text = re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", str(value).strip().upper())
        return datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"started_at is {value!r}; write it as ISO 8601, such as 2026-03-02T14:05:00Z"
        ) from None
