"""`skills init` and `skills schema`."""

import json
import re
from pathlib import Path

import click

from flakeband.errors import FlakebandError


@click.command()
@click.argument("folder", default="skills", type=click.Path(file_okay=False, path_type=Path))
@click.option("--name", default="weather", show_default=True, help="The new skill's folder.")
def init(folder: Path, name: str) -> None:
    """Write a small skill to start from, and schemas for your editor."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise click.BadParameter("use letters, digits, - and _", param_hint="--name")
    if (folder / name).exists():
        raise FlakebandError(f"{folder / name} exists already; choose another --name")
    template = Path(__file__).parent.with_name("template")
    files = {folder / f"{kind}.schema.json": _schema(kind) + "\n" for kind in ("skill", "case")}
    for path in sorted(template.rglob("*.yaml")):
        text = path.read_text(encoding="utf-8").replace("$NAME", json.dumps(name))
        files[folder / name / path.relative_to(template)] = text
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise FlakebandError(f"{path}: {error.strerror}") from error
        click.echo(f"wrote {path}")
    click.echo(f"Next: flakeband skills run {folder} --source mock")


@click.command()
@click.argument("kind", type=click.Choice(["skill", "case"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a skill file or a case file."""
    click.echo(_schema(kind))


def _schema(kind: str) -> str:
    from flakeband_skills.declarations.schemas import json_schema

    return json.dumps(json_schema(kind), indent=1)
