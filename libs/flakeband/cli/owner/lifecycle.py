"""The orders that people give about a test, and the trail that they leave."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

import click

from flakeband.api import orders
from flakeband.api.answers import AuditEntry, Page, TestDetail
from flakeband.api.words import moment, one_line
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote, actor_option
from flakeband.cli.spelling import in_either_spelling
from flakeband.events.terms import RootCause, Verdict

UNITS = ("seconds", "minutes", "hours", "days", "weeks")


class Word(click.Choice[str]):
    """A choice in any letter case, with `-` or a space for `_`."""

    def normalize_choice(self, choice: str, ctx: click.Context | None) -> str:
        return re.sub("[- ]", "_", choice.lower())


def _expiry(_context: click.Context, _parameter: click.Parameter, text: str) -> int:
    length = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    if length and (units := [unit for unit in UNITS if unit.startswith(length[2])]):
        until = datetime.now(UTC) + timedelta(**{units[0]: min(float(length[1]), 100_000)})
    else:
        try:
            until = datetime.fromisoformat(re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", text))
        except ValueError:
            raise click.BadParameter(
                f"{text!r} is neither a length such as 12h, 7d or 2w, nor a date such as 2030-01-31"
            ) from None
    return max(round(until.replace(tzinfo=until.tzinfo or UTC).timestamp() * 1000), 0)


expires_option = click.option(
    "--expires",
    "expires_at",
    required=True,
    metavar="WHEN",
    callback=_expiry,
    help="When the order lapses: after 12h, 7d or 2w, or at a date and time (UTC unless it says).",
)
reason_option = click.option("--reason", required=True, help="Why, for the audit trail.")
note_option = click.option("--reason", default="", help="A note for the audit trail.")


def _order_command(function: Callable[..., None]) -> click.Command:
    for option in (json_option, project_option, url_option, actor_option):
        function = option(function)
    return click.command()(click.argument("test_id", metavar="TEST")(function))


@_order_command
@note_option
def claim(**given: Any) -> None:
    """Take a test on. A claim lifts the block that a red test puts on its owner's changes."""
    _give("claim", orders.ClaimOrder, "Claimed", **given)


@_order_command
@click.argument("verdict", type=Word(get_args(Verdict)))
@click.option("--root-cause", required=True, type=Word(get_args(RootCause)))
@note_option
def verdict(**given: Any) -> None:
    """Say what becomes of a test. `fixed` releases it, on probation."""
    _give("verdict", orders.VerdictOrder, f"Verdict {given['verdict']}", **given)


@_order_command
@click.option(
    "--signature",
    "signatures",
    multiple=True,
    required=True,
    help="A way of failing to excuse, as `show` lists them. `any` excuses real faults too.",
)
@reason_option
@expires_option
def quarantine(**given: Any) -> None:
    """Quarantine a test by hand, until the order expires. It may cover a broken test."""
    _give("quarantine", orders.HoldOrder, f"Held until {moment(given['expires_at'])}", **given)


@_order_command
@click.argument("hold")
@note_option
def lift(**given: Any) -> None:
    """End one HOLD, as `show` lists them. Other holds, and a quarantine by the rules, go on."""
    _give("lift", orders.LiftOrder, "Lifted", **given)


@_order_command
@reason_option
@expires_option
def release(**given: Any) -> None:
    """Take a test out of quarantine, and keep it out until the order expires."""
    _give("release", orders.ReleaseOrder, f"Released until {moment(given['expires_at'])}", **given)


@_order_command
@click.argument("new_test_id", metavar="NEW_ID")
@note_option
def rename(**given: Any) -> None:
    """Give TEST's history, evidence and quarantine to the id that it has now."""
    _give("rename", orders.RenameOrder, "Renamed", **given)


def _give(
    route: str,
    kind: type[orders.TestOrder],
    done: str,
    *,
    url: str,
    project: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    remote = Remote(url, project)
    named = [name for name in ("test_id", "new_test_id") if name in fields]

    def send(*tests: str) -> orders.Outcome:
        spelled: dict[str, Any] = dict(zip(named, tests, strict=True))
        order = kind(**fields | spelled)
        return remote.send(orders.Outcome, "POST", f"test/{route}", order)

    outcome = in_either_spelling(send, *(fields[name] for name in named))
    if as_json:
        echo_json(outcome)
    elif card := outcome.card:
        click.echo(one_line(f"{done}: {card.test_id} is {card.band} ({card.status})."))
        if fields.get("verdict") == "fixed":
            click.echo(one_line(remote.get(TestDetail, "test", id=card.test_id).fix_proof or ""))
    else:
        click.echo("The order is stored, but the scorer is behind. `flakeband show` will tell.")


@click.command()
@click.argument("test", required=False)
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=100, show_default=True, help="0 shows all."
)
@url_option
@project_option
@json_option
def audit(test: str | None, limit: int, url: str, project: str | None, as_json: bool) -> None:
    """List the latest orders, band changes and policy versions of a project, or of one TEST."""
    page = Remote(url, project).collect(Page[AuditEntry], "audit", limit, id=test)
    if as_json:
        echo_json(page)
        return
    if not page.items:
        click.echo("Nothing has happened yet: no order, and no change of band.")
    elif page.next_offset:
        click.echo(f"The latest {len(page.items):,} of {page.total:,}; --limit 0 shows all.")
    for entry in reversed(page.items):
        subject = f"{entry.test_id}: " if entry.test_id not in (None, test) else ""
        reason = f" ({entry.reason})" if entry.reason else ""
        line = f"{moment(entry.at)}  {entry.actor:<12} {subject}{entry.detail}{reason}"
        click.echo(one_line(line))
