"""Write a new schema version, with an example, for each event type that has changed."""

import json
from pathlib import Path
from typing import Any

import click

from flakeband.events.catalogue import TOPICS, TYPE_NUMBERS
from flakeband.events.codec import SCHEMAS
from tools.avro_types import example_of, schema_of


def wanted_files(root: Path, *, rewrite: bool = False) -> dict[Path, Any]:
    """The files that must be written for `root` to describe today's types."""
    files: dict[Path, Any] = {}
    listed = {}
    for kind, number in TYPE_NUMBERS.items():
        folder, schema = root / kind.__name__, schema_of(kind)
        version = len(list(folder.glob("v*.avsc")))
        if _shape(_read(folder / f"v{version}.avsc")) != _shape(schema):
            version = max(version, 1) if rewrite else version + 1
            files[folder / f"v{version}.avsc"] = schema
            files[folder / f"v{version}.example.json"] = example_of(kind)
        listed[kind] = {
            str(number + v): f"{kind.__name__}/v{v}.avsc" for v in range(1, version + 1)
        }
    catalogue = {
        name: {
            "key": topic.key,
            "compacted": topic.compacted,
            "schemas": {id_: path for kind in topic.types for id_, path in listed[kind].items()},
        }
        for name, topic in TOPICS.items()
    }
    if _read(root / "catalogue.json") != catalogue:
        files[root / "catalogue.json"] = catalogue
    return files


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None


def _shape(schema: Any) -> Any:
    """A reworded docstring is no new version."""
    return json.loads(json.dumps(schema), object_hook=lambda node: node | {"doc": None})


def _text(content: Any) -> str:
    """A schema has one field a line, so that a change reads well as a diff."""
    if "fields" not in content:
        return json.dumps(content, indent=2) + "\n"
    head = [f"  {json.dumps(k)}: {json.dumps(v)},\n" for k, v in content.items() if k != "fields"]
    fields = ",\n".join(f"    {json.dumps(field)}" for field in content["fields"])
    return "{\n" + "".join(head) + f'  "fields": [\n{fields}\n  ]\n}}\n'


@click.command(help=__doc__)
@click.option("--rewrite", is_flag=True, help="Replace the newest version, if it is unreleased.")
def main(rewrite: bool) -> None:
    for path, content in wanted_files(SCHEMAS, rewrite=rewrite).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(_text(content), encoding="utf-8")
        click.echo(f"wrote {path.relative_to(SCHEMAS.parent)}")


if __name__ == "__main__":
    main()
