"""`flakeband review`: the weekly report."""

import click

from flakeband.api.reports import Review
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.cli.remote import Remote


@click.command()
@click.option("--days", type=click.IntRange(1, 366), default=7, show_default=True)
@url_option
@project_option
@json_option
def review(days: int, url: str, project: str | None, as_json: bool) -> None:
    """Write the weekly review in Markdown: what turned red, what is stuck, and root causes."""
    remote = Remote(url, project)
    if as_json:
        echo_json(remote.get(Review, "review", days=days))
    else:
        click.echo(remote.raw("review.md", days=days), nl=False)
