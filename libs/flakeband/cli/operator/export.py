"""`flakeband export`: a project's attempts as history lines."""

import gzip
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile

import click

from flakeband.api.client import Client, project_path
from flakeband.cli.options import json_option, project_option, url_option
from flakeband.cli.remote import Remote
from flakeband.errors import FlakebandError

# The server sorts the whole history before it answers.
PATIENCE_SECONDS = 3600


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, gzipped if it ends in .gz.",
)
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"]),
    metavar="DATE",
    help="Only jobs that began then (UTC) or later.",
)
@url_option
@project_option
@json_option
def export(
    output: Path | None, since: datetime | None, url: str, project: str | None, as_json: bool
) -> None:
    """Write a project's attempts as history lines, which `publish` and `replay` read."""
    remote = Remote(url, project)
    start = max(int(since.replace(tzinfo=UTC).timestamp() * 1000), 0) if since else 0
    path = project_path(remote.project, f"export?since={start}")
    # Nothing is written until all has come, so a broken transfer leaves no half of a history.
    with TemporaryFile() as packed:
        Client(url, timeout=PATIENCE_SECONDS).request("GET", path, into=packed)
        packed.seek(0)
        with gzip.open(packed) as lines:
            if not lines.peek(1) and not since:
                raise FlakebandError(f"{remote.project} has no attempts. {remote.elsewhere()}")
            if output is None:
                shutil.copyfileobj(lines, sys.stdout.buffer)
                return
            source = packed if output.suffix.lower() == ".gz" else lines
            source.seek(0)
            try:
                with output.open("wb") as file:
                    shutil.copyfileobj(source, file)
            except OSError as error:
                raise FlakebandError(f"cannot write {output}: {error.strerror}") from error
