"""The backtest's result, for a person."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from flakeband.backtest.summary import Summary, Suspect
from flakeband.cli.terminal import plain
from flakeband.policy import Policy

_ROWS: list[tuple[str, Callable[[Summary], str]]] = [
    ("Red jobs", lambda a: _share(a.red_jobs, a.jobs)),
    ("  would have been green", lambda a: _share(a.saved_jobs, a.red_jobs)),
    ("Failures", lambda a: f"{a.failures:,}"),
    ("  excused", lambda a: _share(a.excused, a.failures)),
    ("  excused, and later look real", lambda a: f"{a.suspect_count:,}"),
    ("Tests quarantined at some time", lambda a: f"{len(a.held):,}"),
    ("  still held at the end", lambda a: f"{sum(h.still_held for h in a.held.values()):,}"),
    ("Tests broken or in drift", lambda a: f"{len(a.not_flaky):,}"),
    ("Jobs with an incident", lambda a: f"{a.incidents:,}"),
    ("Bad boards", lambda a: f"{len(a.bad_boards):,}"),
]


def print_summaries(trials: Sequence[tuple[str, Policy, Summary]], limit: int) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    first = trials[0][2]
    console.print(f"Replayed {first.attempts:,} attempts in {first.jobs:,} jobs.")
    rules = dict.fromkeys(rule for *_, summary in trials for rule in summary.blocked_by_rule)
    rows = [[label, *(cell(summary) for *_, summary in trials)] for label, cell in _ROWS]
    rows += [
        [
            f"Blocked: {rule.replace('_', ' ')}",
            *(f"{a.blocked_by_rule.get(rule, 0):,}" for *_, a in trials),
        ]
        for rule in rules
    ]
    console.print(_table(["Policy", *(name for name, *_ in trials)], rows))
    for name, policy, summary in trials:
        if len(trials) > 1:
            console.rule(plain(name))
        if policy.mode in ("observe", "retry"):
            console.print(
                f"Mode {policy.mode} excuses nothing; this is what quarantine would do.\n"
            )
        _print_details(console, summary, limit)


def _print_details(console: Console, summary: Summary, limit: int) -> None:
    held = sorted(summary.held.values(), key=lambda test: -test.excused)
    broken = sorted(summary.not_flaky.values(), key=lambda test: -test.failures)
    suspects: dict[tuple[str, str], list[Suspect]] = {}
    for suspect in summary.suspects:
        suspects.setdefault((suspect.test_id, suspect.why), []).append(suspect)
    sections = [
        (
            "Would have been quarantined",
            ["Test", "From", "Excused", "Why"],
            [[t.test_id, _day(t.first_at), str(t.excused), t.why] for t in held],
        ),
        (
            "Excused failures that later look real",
            ["Test", "Excused", "From", "Why"],
            [[test, str(len(s)), _day(s[0].at), why] for (test, why), s in suspects.items()],
        ),
        (
            "Broken or in drift, and so never excused",
            ["Test", "Failures", "Last time"],
            [[test.test_id, str(test.failures), test.why] for test in broken],
        ),
        ("Bad boards", ["Board", "Why"], [list(item) for item in summary.bad_boards.items()]),
    ]
    for title, headings, rows in sections:
        if rows:
            more = f" (first {limit} of {len(rows):,}; see --limit)" if len(rows) > limit else ""
            console.print(Text.assemble((title, "bold"), more))
            console.print(_table(headings, rows[:limit]))
    if not held:
        console.print("No test had enough evidence of flakiness to be quarantined.")


def _table(headings: list[str], rows: Iterable[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell) for cell in row))
    return table


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})" if whole else "0"


def _day(at: int) -> str:
    return f"{datetime.fromtimestamp(at / 1000, UTC):%Y-%m-%d}"
