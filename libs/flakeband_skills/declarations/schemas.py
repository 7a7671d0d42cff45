"""JSON Schemas for editors, made from the shapes, with the short forms that the reader takes."""

from typing import Any

import msgspec

from flakeband_skills.declarations.shapes import Case, Shape, SkillFile

SHAPES: dict[str, type[Shape]] = {"skill": SkillFile, "case": Case}


def json_schema(name: str) -> dict[str, Any]:
    schema = msgspec.json.schema(SHAPES[name])
    definitions, root = schema["$defs"], {"$ref": schema["$ref"]}
    for shape in Shape.__subclasses__():
        if strict := definitions.get(shape.__name__):
            keys = strict["properties"] = {k: _loose(v) for k, v in strict["properties"].items()}
            if shape.bare:
                definitions[shape.__name__] = {"anyOf": [strict, _bare(keys[shape.bare])]}
    if name == "case":
        many = {"type": "array", "items": root}
        keyed = {"type": "object", "properties": {"cases": many}, "required": ["cases"]}
        root = {"anyOf": [root, many, keyed]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": definitions} | root


def _loose(schema: dict[str, Any]) -> dict[str, Any]:
    """One item may stand for a list, and a number for text."""
    if "anyOf" in schema:
        return {"anyOf": [_loose(choice) for choice in schema["anyOf"]]}
    if schema.get("type") == "array":
        item = _loose(schema["items"])
        return {"anyOf": [schema | {"items": item}, item]}
    return schema | {"type": ["string", "number"]} if schema.get("type") == "string" else schema


def _bare(schema: dict[str, Any]) -> dict[str, Any]:
    """Without a choice that leads back to the shape itself, which a validator would never leave."""
    choices = schema.get("anyOf", [schema])
    return {"anyOf": [choice for choice in choices if "$ref" not in choice]}
