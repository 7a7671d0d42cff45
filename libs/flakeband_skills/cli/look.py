"""`skills history`, `skills compare` and `skills diff`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from flakeband.cli.ci.job_options import echo_lines
from flakeband.cli.options import echo_json, json_option
from flakeband.errors import FlakebandError, UnavailableError
from flakeband_skills.cli.options import FOLDER, concurrency_option, reports_option


@click.command()
@click.argument("case")
@reports_option
@json_option
def history(case: str, reports: Path, as_json: bool) -> None:
    """Since when CASE fails, and under which prompt. CASE is an id, or SKILL::ID."""
    from flakeband_skills.reports.filing import filed_runs
    from flakeband_skills.reports.history import history_lines, history_of

    entries = history_of(case, filed_runs(reports))
    if as_json:
        for entry in entries:
            echo_json(entry)
    else:
        echo_lines(history_lines(entries))


@click.command()
@click.argument("base")
@click.argument("candidate")
@click.option(
    "--limit",
    type=click.FloatRange(0, 100),
    default=5,
    show_default=True,
    help="The percentage of a skill's cases that may go from pass to fail.",
)
@click.option(
    "--rerun",
    type=FOLDER,
    is_flag=False,
    flag_value="skills",
    help="First run the cases that now fail again, live, from this folder (skills).",
)
@concurrency_option
@reports_option
@json_option
def compare(
    base: str,
    candidate: str,
    limit: float,
    rerun: Path | None,
    concurrency: int,
    reports: Path,
    as_json: bool,
) -> None:
    """The cases that flipped between two runs, each a report or a commit that has one.

    Exits 1 if too many went from pass to fail, and 75 if the provider left some unanswered.
    """
    from flakeband_skills.reports import comparison
    from flakeband_skills.reports.filing import find_run

    old, new = find_run(base, reports), find_run(candidate, reports)
    if "mock" in (old.source, new.source):
        raise FlakebandError("a mock run says nothing of a model; compare real or recorded runs")
    if not {case.name for case in old.cases} & {case.name for case in new.cases}:
        raise FlakebandError(f"{base} and {candidate} have no case in common")
    found = comparison.compare(old.cases, new.cases, limit / 100)
    regressed = {(one.skill, case) for one in found for case in one.regressed}
    if rerun and (flipped := [case for case in new.cases if (case.skill, case.id) in regressed]):
        from flakeband_skills.rerun import rerun as run_again

        with redirect_stdout(sys.stderr):  # what hooks print
            again = run_again(flipped, rerun, concurrency)
        cleared = sum(case.status != "fail" for case in again.values())
        click.echo(f"flakeband: {cleared} of {len(flipped)} passed when run again", err=True)
        found = comparison.compare(
            old.cases, [again.get(c.name, c) for c in new.cases], limit / 100
        )
    for one in found:
        if as_json:
            echo_json(one)
        else:
            echo_lines(comparison.comparison_lines(one))
    if any(one.blocks for one in found):
        sys.exit(1)
    if new.unfinished or any(one.unanswered for one in found):
        raise UnavailableError("some cases have no answer to compare; run them again")


@click.command()
@click.argument("base")
@click.argument("candidate", required=False)
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    default="skills",
    show_default=True,
    help="The skills, for a git revision. It is also CANDIDATE unless you give one.",
)
@reports_option
def diff(base: str, candidate: str | None, folder: Path, reports: Path) -> None:
    """How the prompt, tools and model differ between two versions.

    Each is a git revision, a folder of skills, a report, or a prompt's hash from `history`.
    """
    from flakeband_skills.reports.versions import diff_lines, find_version

    old, new = (find_version(name, folder, reports) for name in (base, candidate or str(folder)))
    if not (old or new):
        raise FlakebandError(f"{folder}: holds no skill in either version; give --dir")
    echo_lines(list(diff_lines(old, new)) or ["The prompt, tools and model are the same."])
