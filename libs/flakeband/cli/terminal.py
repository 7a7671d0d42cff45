"""Bands, strips and rates in the terminal. Users' text is only ever put in a `Text`."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flakeband.api.words import one_line, percent
from flakeband.events import Rate

BAND_STYLES = {"green": "green", "yellow": "yellow", "orange": "dark_orange", "red": "bold red"}
MARKS = {
    ".": ("green", "pass"),
    "f": ("yellow", "flaky: failed and passed"),
    "F": ("bold red", "failure"),
    "i": ("magenta", "incident"),
    "b": ("cyan", "on a flagged board"),
}


def console() -> Console:
    """In a pipe nothing is wrapped, so that each test stays on one line for grep."""
    made = Console(markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 10_000
    return made


def plain(text: str | None, style: str = "") -> Text:
    return Text(one_line(text or ""), style)


def band(name: str) -> Text:
    return Text(name, BAND_STYLES.get(name, ""))


def strip(marks: str) -> Text:
    return Text.assemble(*((mark, MARKS.get(mark, ("",))[0]) for mark in marks))


def legend(marks: str) -> Text:
    return Text(", ".join(f"{m} {MARKS[m][1]}" for m in MARKS if m in marks), "dim")


def interval(rate: Rate) -> str:
    if not rate.runs:
        return "no runs"
    return (
        f"{percent(rate.rate)} ({rate.hits:,} of {rate.runs:,}; "
        f"{percent(rate.low)} to {percent(rate.high)})"
    )


def print_trimmed(to: Console, table: Table) -> None:
    """Print a table without the spaces that pad its last column."""
    for segments in to.render_lines(table, pad=False):
        line = Text.assemble(*((part.text, part.style or "") for part in segments))
        line.rstrip()
        to.print(line, soft_wrap=True)
