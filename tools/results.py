"""The readers from a path to results, with no sidecar around them."""

from pathlib import Path

from flakeband.errors import FlakebandError
from flakeband.events import Result
from flakeband.reports.finding import HISTORY, find
from flakeband.reports.history import read_history
from flakeband.reports.reading import job_id_of, read_report, results_of


def read_results(pattern: str | Path) -> list[Result]:
    """Histories first, then reports by age, each a job of its own."""
    found = find([pattern])
    if found.errors:
        raise FlakebandError(found.errors[0])
    results, reports = [], {}
    for source in found.sources:
        if source.format == HISTORY:
            results += read_history(source.paths[0])
        else:
            report = read_report(source)
            reports[report.digest] = report
    for report in sorted(reports.values(), key=lambda report: (report.started_at, report.digest)):
        results += results_of([report], job_id=job_id_of([report]))
    return results
