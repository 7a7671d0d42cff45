"""A stack's path through the project as the text of its statements, read from the checkout.

Most stacks give only line numbers, which change whenever a line is added above.
"""

import re
from collections.abc import Callable
from pathlib import Path

from flakeband.failures.detail import digest
from flakeband.failures.frames import Frame, own_frames
from flakeband.reports.model import Case, Report

MAX_SOURCE_BYTES = 2_000_000
# A container's clock, or a file system's coarse times, may put a source just after its report.
_SLACK_SECONDS = 2

_STARTS_FUNCTION = re.compile(r"\S|\s*(?:@|(?:async )?(?:def|function|public|private|it|test)\b)")


class SourceLines:
    def __init__(self, root: Path, tracked: Callable[[str, str], str | None]) -> None:
        """`tracked` finds the repository's file from a frame's function and file."""
        self._root, self._tracked = root, tracked
        self._files: dict[str, tuple[float, list[str]]] = {}

    def mark(self, report: Report) -> None:
        """Give each failure its `source_hash`, unless a file has changed since the report."""
        written = max(
            (path.stat().st_mtime for path in report.paths if path.exists()), default=None
        )
        for case in report.cases:
            if case.status == "fail" and (frames := own_frames(case.stack or case.message or "")):
                statements = [self._statement(frame, case, written) for frame in frames]
                places = zip(frames, statements, strict=True)
                if any(statements):
                    case.source_hash = digest(f"{f.file_name} {s or f.line}" for f, s in places)

    def _statement(self, frame: Frame, case: Case, written: float | None) -> str | None:
        """With the number of times that it stands earlier in its function."""
        beside_test = case.file and "/" not in frame.file and Path(case.file).with_name(frame.file)
        for name in self._tracked(frame.function, frame.file), beside_test, frame.file:
            modified, lines = self._read(str(name)) if name else (0, [])
            if 0 < frame.line <= len(lines) and modified <= (written or modified) + _SLACK_SECONDS:
                own, repeat = lines[frame.line - 1].split(), 0
                for line in reversed(lines[: frame.line - 1]):
                    repeat += line.split() == own
                    if _STARTS_FUNCTION.match(line):
                        break
                return f"{' '.join(own)} {repeat}"
        return None

    def _read(self, name: str) -> tuple[float, list[str]]:
        if name not in self._files:
            self._files[name] = 0, []
            try:
                path = (self._root / name).resolve()
                inside = path.is_relative_to(self._root.resolve()) and path.is_file()
                if inside and (stat := path.stat()).st_size <= MAX_SOURCE_BYTES:
                    text = path.read_text(encoding="utf-8-sig", errors="replace")
                    self._files[name] = stat.st_mtime, text.split("\n")
            except (OSError, ValueError):
                pass  # a stack is users' text, and may name anything
        return self._files[name]
