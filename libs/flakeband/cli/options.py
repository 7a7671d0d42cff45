"""Options that several commands share."""

from typing import Any

import click
import msgspec

from flakeband.events.terms import project_name
from flakeband.links import DEFAULT_URL

url_option = click.option(
    "--url",
    envvar="FLAKEBAND_URL",
    default=DEFAULT_URL,
    show_default=True,
    show_envvar=True,
    help="The server.",
)
project_option = click.option(
    "--project",
    envvar="FLAKEBAND_PROJECT",
    show_envvar=True,
    callback=lambda _context, _parameter, name: name and project_name(name),
    help="The project.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON and nothing else.")


def echo_json(value: Any) -> None:
    click.echo(msgspec.json.encode(value))
