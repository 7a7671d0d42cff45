"""`flakeband init`: write a policy file to start from."""

from importlib.resources import files
from pathlib import Path

import click

from flakeband.errors import FlakebandError


@click.command()
@click.argument("path", default="flakeband.toml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Overwrite the file if it exists.")
def init(path: Path, force: bool) -> None:
    """Write a commented policy, in mode observe, to PATH (flakeband.toml)."""
    try:
        with path.open("wb" if force else "xb") as file:
            file.write(files("flakeband").joinpath("policy.toml").read_bytes())
    except FileExistsError as error:
        raise FlakebandError(f"{path} exists; pass --force to overwrite it") from error
    except OSError as error:
        raise FlakebandError(f"{path}: {error.strerror}") from error
    click.echo(
        f"Wrote {path}, in mode observe: gates report, and excuse nothing yet.\n"
        f"  Try it on past runs:  flakeband replay HISTORY --policy {path}\n"
        f"  Put it into effect:   flakeband policy push {path}"
    )
