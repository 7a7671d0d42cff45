"""What pytest tells `flakeband run` of a session, beyond what its report can hold."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from flakeband.failures.detail import SUBTEST_MARK
from flakeband.reports.model import Case, Report


class Retried(msgspec.Struct):
    test_id: str
    attempt: int
    message: str | None
    stack: str | None


class SessionReport(msgspec.Struct):
    doubts: list[str]
    retried: list[Retried]


def write(path: Path, report: Report) -> None:
    retried = [
        Retried(case.test_id, case.attempt, case.message, case.stack)
        for case, following in zip(report.cases, report.cases[1:], strict=False)
        if following.attempt > 1
    ]
    with path.open("ab") as file:
        file.write(
            msgspec.json.encode(SessionReport(report.faults + report.doubts, retried)) + b"\n"
        )


def read(path: Path, reports: Sequence[Report], own: Sequence[Report]) -> list[str] | None:
    """The doubts of every session, or None if none spoke. Mends the text of failures in `reports`.

    A session speaks through the probe, in its `own` report, or through an installed plugin.
    pytest's reports leave out the text of a retried attempt, and without it a flake's proof would
    have another signature than the failure that it ought to excuse. They also leave out which
    subtest failed.
    """
    try:
        sessions = msgspec.json.Decoder(SessionReport).decode_lines(path.read_bytes())
    except (OSError, msgspec.DecodeError):
        sessions = []
    probed = [report for report in own if report.format == "pytest"]
    if not sessions and not probed:
        return None
    texts: dict[tuple[str, int], Retried | Case] = {
        (each.test_id, each.attempt): each for session in sessions for each in session.retried
    }
    texts |= {(c.test_id, c.attempt): c for each in probed for c in each.cases if c.message}
    for case in (case for report in reports for case in report.cases) if texts else ():
        known = texts.get((case.test_id, case.attempt))
        if known and case.status == "fail":
            of_subtest = f"\n{SUBTEST_MARK}" in (known.stack or "")
            if of_subtest or not (case.message or case.stack):
                case.message, case.stack = known.message, known.stack
    doubts = [doubt for session in sessions for doubt in session.doubts]
    return doubts + [doubt for report in probed for doubt in report.faults + report.doubts]
