"""`flakeband budget`: how flaky each test may be."""

from math import log, log1p

import click
import msgspec

from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.errors import FlakebandError
from flakeband.policy import BudgetPolicy
from flakeband.scoring import budget as budgets


class _Suite(msgspec.Struct):
    suite_size: int
    green: float
    expected_green: float | None = None


class _LiveCases(msgspec.Struct):
    one_sample: int
    two_of_three: int
    derivation: str


def _share(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        value = float(text.replace(",", ".").removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise click.BadParameter(f"{text!r} is not a share between 0 and 1, such as 0.9 or 90%")
    return value


@click.command()
@click.option("--green", callback=_share, metavar="SHARE", help="The green-build target (0.9).")
@click.option(
    "--tests",
    type=click.IntRange(1, 10**9),
    help="The suite's size. Without it, the server is asked for the project's.",
)
@click.option(
    "--sample-failure",
    callback=_share,
    metavar="SHARE",
    help="How often a live sample of a sound skill case fails: says how many such cases fit.",
)
@url_option
@project_option
@json_option
def budget(
    green: float | None,
    tests: int | None,
    sample_failure: float | None,
    url: str,
    project: str | None,
    as_json: bool,
) -> None:
    """The flake rate that each test may have if the suite is to stay green."""
    alone = tests or (sample_failure and not project)
    suite = _Suite(tests or 0, BudgetPolicy().green) if alone else _ask_server(url, project)
    green = green or suite.green
    live = _live_cases(green, suite, sample_failure) if sample_failure else None
    if live and not suite.suite_size:
        suite.suite_size = max(live.two_of_three, 1)
    derivation = budgets.derivation(green, suite.suite_size)
    if as_json:
        echo_json(
            {
                "budget": budgets.budget(green, suite.suite_size),
                "green": green,
                "tests": suite.suite_size,
                "derivation": derivation,
                "expected_green": suite.expected_green,
            }
            | ({"live_cases": live} if live else {})
        )
        return
    click.echo(f"Budget: {derivation}.")
    if suite.expected_green is not None:
        click.echo(f"At today's flake rates, {suite.expected_green:.1%} of builds have no flake.")
    if live:
        click.echo(f"Live cases: {live.derivation}.")


def _live_cases(green: float, suite: _Suite, p: float) -> _LiveCases:
    """A case blocks if its first sample fails, and then either of two more."""
    today = 1 if suite.expected_green is None else suite.expected_green
    room = green / max(today, green)
    voted = p * p * (2 - p)
    once, thrice = (int(log(room) / log1p(-max(rate, 1e-300))) for rate in (p, voted))
    more = "" if today == 1 else " more"
    return _LiveCases(
        once,
        thrice,
        f"ln {room:.3g} / ln(1 − {p:g}) affords {once:,}{more} with one sample each; two of three "
        f"fails {p:g}² × (2 − {p:g}) = {voted:.3g} of the time, which affords {thrice:,}{more}",
    )


def _ask_server(url: str, project: str | None) -> _Suite:
    from flakeband.cli.remote import Remote

    remote = Remote(url, project)
    suite = remote.get(_Suite, "summary")
    if not suite.suite_size:
        raise FlakebandError(f"project {remote.project} has no runs yet; give --tests")
    return suite
