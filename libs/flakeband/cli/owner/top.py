"""`flakeband top`: a project's tests, worst first."""

from typing import get_args

import click
from msgspec.structs import asdict

from flakeband.api.answers import Page, Ranking, Summary, TestRow
from flakeband.api.words import count, percent
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote
from flakeband.events.terms import Band


@click.command()
@click.argument("words", nargs=-1)
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=20, show_default=True, help="0 shows all."
)
@click.option(
    "--by",
    type=click.Choice(get_args(Ranking), case_sensitive=False),
    default="score",
    show_default=True,
    help="flake-rate ranks tests with 30 runs on the default branch.",
)
@click.option("--band", type=click.Choice(get_args(Band), case_sensitive=False))
@click.option("--owner", help="Only this owner's tests.")
@url_option
@project_option
@json_option
def top(
    words: tuple[str, ...],
    limit: int,
    by: str,
    band: str | None,
    owner: str | None,
    url: str,
    project: str | None,
    as_json: bool,
) -> None:
    """List the tests that most need attention, or those whose id has all the WORDS."""
    remote = Remote(url, project)
    summary = remote.get(Summary, "summary")
    query = {"by": by, "band": band, "owner": owner, "q": " ".join(words)}
    page = remote.collect(Page[TestRow], "tests", limit, **query)
    if as_json:
        echo_json({"project": remote.project, "summary": summary, **asdict(page)})
    elif not summary.tests and not summary.attempts and not summary.pending:
        click.echo(f"Project {remote.project} has no tests yet. {remote.elsewhere()}")
    else:
        _print(summary, page, by)


def _print(summary: Summary, page: Page[TestRow], by: str) -> None:
    from rich.table import Table
    from rich.text import Text

    from flakeband.cli import terminal

    console = terminal.console()
    bands = [Text.assemble(f"{n:,} ", terminal.band(name)) for name, n in summary.bands.items()]
    console.print(
        terminal.plain(summary.project, "bold")
        + f": {count(summary.tests, 'test')}, {count(summary.attempts, 'attempt')} in "
        f"{count(summary.jobs, 'job')}; " + Text(", ").join(bands)
    )
    console.print(
        f"Expected green builds, counting flakes alone: {percent(summary.expected_green)}, or "
        f"{percent(summary.expected_green_quarantined)} with quarantine. Target: "
        f"{percent(summary.green)}, for which each test may flake in {percent(summary.budget)} "
        "of its runs.",
        style="dim",
    )
    if summary.pending:
        console.print(f"{count(summary.pending, 'event')} still on the way.", style="yellow")
    if not page.items:
        console.print("\nNo test fits." + _WHY_NONE.get(by, ""))
        return
    marks = 20 if console.width >= 110 else 10
    figure = "instability" if by == "instability" else "flake rate"
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("band", no_wrap=True)
    for heading in ("score", figure, "runs"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("newest", no_wrap=True)
    table.add_column("test", overflow="fold")
    owners = any(row.owner for row in page.items)
    if owners:
        table.add_column("owner", overflow="fold")
    for row in page.items:
        cells = [f"{row.score:.3f}", _figure(row, by), f"{row.runs:,}"]
        names = [row.test_id, row.owner] if owners else [row.test_id]
        table.add_row(
            terminal.band(row.band),
            *cells,
            terminal.strip(row.strip[-marks:]),
            *map(terminal.plain, names),
        )
    console.print()
    terminal.print_trimmed(console, table)
    console.print()
    console.print(terminal.legend("".join(row.strip[-marks:] for row in page.items)))
    shown = f"{len(page.items):,} of {count(page.total, 'test')}"
    console.print(f"{shown}. `flakeband show TEST` explains one.", style="dim")


_WHY_NONE = {"flake-rate": " Ranking by flake rate takes 30 runs on the default branch."}


def _figure(row: TestRow, by: str) -> str:
    if by == "instability":
        return f"{row.instability:.3f}"
    if not row.flake_rate_measurable:
        return "no retries"
    return percent((row.default_flake_rate if by == "flake-rate" else row.flake_rate).rate)
