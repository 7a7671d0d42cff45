"""The Avro schema of an event type, and an example that sets every field."""

import inspect
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import inspect as types

from flakeband.events import cards, terms

# Never written. A reader with an older schema sees it in place of a symbol added since.
UNKNOWN = "unknown"
PLAIN = {
    types.StrType: "string",
    types.BoolType: "boolean",
    types.FloatType: "double",
    types.BytesType: "bytes",
    types.NoneType: "null",
}
VOCABULARIES = {
    frozenset(get_args(alias)): (name, get_args(alias))
    for module in (terms, cards)
    for name, alias in vars(module).items()
    if get_origin(alias) is Literal
}
EXAMPLES = {
    "project": "shop",
    "test_id": "tests/test_cart.py::test_checkout",
    "branch": "main",
    "owner": "@payments",
    "text": 'mode = "quarantine"\n',
    "from": "yellow",
    "to": "orange",
}


def schema_of(kind: type) -> dict[str, Any]:
    return {"namespace": "flakeband"} | _schema(types.type_info(kind), "", set())


def _schema(node: types.Type, place: str, defined: set[str]) -> Any:
    match node:
        case types.Metadata(extra={"avro": logical}):
            return {"type": "long", "logicalType": logical}
        case types.IntType():
            return "int" if node.le is not None and node.le < 2**31 else "long"
        case types.UnionType():
            members = [_schema(member, place, defined) for member in node.types]
            return sorted(members, key=lambda member: member != "null")
        case types.ListType() | types.VarTupleType():
            return {"type": "array", "items": _schema(node.item_type, place, defined)}
        case types.LiteralType():
            return _enum(node, place, defined)
        case types.StructType():
            return _record(node, defined)
    return PLAIN[type(node)]


def _enum(node: types.LiteralType, place: str, defined: set[str]) -> Any:
    name, symbols = VOCABULARIES.get(frozenset(node.values), (place, node.values))
    if name in defined:
        return name
    defined.add(name)
    symbols = list(dict.fromkeys([*symbols, UNKNOWN]))
    return {"type": "enum", "name": name, "symbols": symbols, "default": UNKNOWN}


def _record(node: types.StructType, defined: set[str]) -> Any:
    name = node.cls.__name__
    if name in defined:
        return name
    defined.add(name)
    fields = []
    for field in node.fields:
        place = name + field.encode_name.title().replace("_", "")
        entry = {"name": field.encode_name, "type": _schema(field.type, place, defined)}
        if not field.required:
            made = field.default_factory is not msgspec.NODEFAULT
            default = field.default_factory() if made else field.default
            entry["default"] = msgspec.json.decode(msgspec.json.encode(default))
            if isinstance(entry["type"], list) and default is not None:
                entry["type"].reverse()  # a default has the type of the union's first member
        fields.append(entry)
    doc = {"doc": inspect.cleandoc(node.cls.__doc__)} if node.cls.__doc__ else {}
    return {"type": "record", "name": name, **doc, "fields": fields}


def example_of(kind: type) -> Any:
    """In the JSON form that the gateway and `flakeband subscribe` use."""
    return _example(types.type_info(kind), "")


def _example(node: types.Type, name: str) -> Any:
    if name in EXAMPLES:
        return EXAMPLES[name]
    match node:
        case types.StructType():
            return {f.encode_name: _example(f.type, f.encode_name) for f in node.fields}
        case types.UnionType():
            return _example(next(t for t in node.types if not isinstance(t, types.NoneType)), name)
        case types.ListType() | types.VarTupleType():
            return [_example(node.item_type, name)]
        case types.LiteralType():
            return node.values[0]
    return {
        types.Metadata: 1_767_225_600_000,
        types.IntType: 3,
        types.FloatType: 0.25,
        types.BoolType: True,
        types.BytesType: "AAEC",
        types.StrType: name.replace("_", "-"),
    }[type(node)]
