"""Options that several of the commands share."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

reports_option = click.option(
    "--reports",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=".flakeband/skills",
    show_default=True,
    envvar="FLAKEBAND_SKILL_REPORTS",
    show_envvar=True,
    help="Where reports are filed.",
)
concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, 512),
    default=8,
    show_default=True,
    help="Conversations at a time.",
)
