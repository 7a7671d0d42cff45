"""The latest jobs that `run` made outside CI, so that `publish` of their reports adds no other."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from flakeband.reports.model import Report
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.delivery.spool import write_durably

_JOBS_KEPT = 200


class RecordedRun(Struct):
    report_digests: list[str]
    fields: dict[str, Any]


class RunLedger:
    """Where it cannot be written or read, a report that is published again may count again."""

    def __init__(self, context: Context) -> None:
        settings, self._given = context.settings, context.given
        destination = settings.kafka or settings.page_url, context.project, settings.suite
        name = sha256(ascii(destination).encode()).hexdigest()[:16]
        self._folder = settings.state_folder / f"runs-{name}"

    def add(self, reports: Sequence[Report], fields: dict[str, Any]) -> None:
        run = RecordedRun([report.digest for report in reports], fields)
        with suppress(OSError):
            write_durably(self._folder / f"{fields['job_id']}.v1.json", msgspec.json.encode(run))
            for old in self._oldest_first()[:-_JOBS_KEPT]:
                old.unlink(missing_ok=True)

    def runs_by_report(self) -> dict[str, RecordedRun]:
        """The runs that today's flags do not contradict. Of two with one report, the later."""
        known: dict[str, RecordedRun] = {}
        with suppress(OSError):
            for path in self._oldest_first():
                with suppress(OSError, msgspec.DecodeError):
                    run = msgspec.json.decode(path.read_bytes(), type=RecordedRun)
                    if self._given.items() <= run.fields.items():
                        known |= dict.fromkeys(run.report_digests, run)
        return known

    def _oldest_first(self) -> list[Path]:
        return sorted(self._folder.glob("*.v1.json"), key=lambda path: path.stat().st_mtime_ns)
