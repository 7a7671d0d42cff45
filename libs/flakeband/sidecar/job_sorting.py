"""Which job each published report belongs to: this one, an earlier `run`, or an old one."""

from collections.abc import Iterator, Sequence
from typing import Any

from flakeband.reports.model import Report
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.context.old_reports import old_fields, predates_commit
from flakeband.sidecar.run_ledger import RunLedger

# A job's reports, and the fields that all its results share.
SortedJob = tuple[list[Report], dict[str, Any]]


def sort_into_jobs(
    reports: Sequence[Report], context: Context, notes: list[str], backfill: bool
) -> Iterator[SortedJob]:
    """Adds to `notes` wherever a report is not taken as the user may expect."""
    runs = RunLedger(context).runs_by_report() if reports and not context.ci.job_id else {}
    of_runs: dict[str, list[Report]] = {}
    old: list[Report] = []
    current: list[Report] = []
    for report in reports:
        if run := runs.get(report.digest):
            of_runs.setdefault(run.fields["job_id"], []).append(report)
        else:
            (old if backfill or predates_commit(report, context) else current).append(report)

    for job_id, again in of_runs.items():
        run = runs[again[0].digest]
        if len(again) == len(run.report_digests):
            yield again, run.fields
        else:  # a part would be counted as a second job
            notes.append(f"{_named(again)}: `flakeband run` has published this, as job {job_id}")
    if old:
        if not backfill:
            notes.append(
                f"{_named(old)}: older than the commit that is checked out, so taken to be of "
                "an unknown commit; give --commit if you know it"
            )
        yield from _jobs(old, old_fields(context, backfill=backfill))
    if current:
        notes += context.warnings()
        yield from _jobs(current, context.fields)


def _jobs(reports: list[Report], fields: dict[str, Any]) -> list[SortedJob]:
    """Where nothing names the job, each report is one.

    So a folder can be published again after it has grown, and only the new reports count.
    """
    return [(reports, fields)] if "job_id" in fields else [([r], fields) for r in reports]


def _named(reports: list[Report]) -> str:
    more = f" and {len(reports) - 1} more" if reports[1:] else ""
    return f"{reports[0].paths[0]}{more}" if reports[0].paths else "a report"
