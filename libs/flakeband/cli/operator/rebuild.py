"""`flakeband rebuild`: scorecards worked out again from history."""

import click
from rich.console import Console

from flakeband.api.maintenance import RebuildStep, Rebuilt
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote
from flakeband.errors import FlakebandError


@click.command()
@url_option
@project_option
@json_option
def rebuild(url: str, project: str | None, as_json: bool) -> None:
    """Score a project's history again, while the server runs.

    For after the log or Kafka was lost, or after an upgrade that changed the rules.
    """
    remote = Remote(url, project)
    tests = attempts = 0
    after = None
    with Console(stderr=True).status("Reading history") as status:
        while True:
            done = remote.send(Rebuilt, "POST", "rebuild", RebuildStep(after))
            tests, attempts, after = tests + done.tests, attempts + done.attempts, done.after
            status.update(f"{tests:,} tests, {attempts:,} attempts")
            if after is None:
                break
    if not tests:
        raise FlakebandError(f"{remote.project} has no history. {remote.elsewhere()}")
    if as_json:
        echo_json({"tests": tests, "attempts": attempts})
    else:
        click.echo(f"Rebuilt the cards of {tests:,} tests from {attempts:,} attempts.")
