"""Which tools were called, and with what."""

import json
import re
from collections.abc import Iterator
from typing import Any

from flakeband_skills.assertions.wording import asserts, contains, normal
from flakeband_skills.declarations.shapes import Expected
from flakeband_skills.results import Call, Failure

Schemas = dict[str, dict[str, Any]]


def check_declared(calls: list[Call], schemas: Schemas) -> Iterator[Failure]:
    """What holds for every call, whatever the case expects."""
    for call in calls:
        if call.name not in schemas:
            yield Failure("unknown_tool", "only the skill's tools to be called", _made([call]))
            continue
        for name in schemas[call.name].get("required", []):
            if _arguments(call).get(name) is None:
                yield Failure("missing_param", f"{call.name} to be given {name}", _made([call]))


def check_calls(expected: Expected, calls: list[Call]) -> Iterator[Failure]:
    if expected.should_call_tool is False and calls:
        yield Failure("unexpected_tool", "no tool to be called", _made(calls))
    for name in expected.forbidden_tools:
        if made := [call for call in calls if call.name == name]:
            yield Failure("unexpected_tool", f"{name} not to be called", _made(made))
    for name, value in by_name(expected.forbidden_params).items():
        if made := [call for call in calls if fits(_arguments(call).get(name), value)]:
            yield Failure("forbidden_param", f"no call with {_wanted(name, value)}", _made(made))
    if not expected.wants_call:
        return
    missing = [name for name in expected.tools if all(call.name != name for call in calls)]
    if missing or not calls:
        kind = "wrong_tool" if calls else "tool_not_called"
        yield Failure(kind, f"a call of {' and '.join(missing) or 'a tool'}", _made(calls))
        return
    calls = [call for call in calls if call.name in expected.tools] or calls
    # One call must have them all, except that several tools each bring their own.
    wanted = by_name(expected.required_params)
    groups = [{name: wanted[name]} for name in wanted] if expected.tools[1:] else [wanted]
    for group in groups:
        best = min(calls, key=lambda call: len(misfits(_arguments(call), group)))
        for name in misfits(_arguments(best), group):
            kind = "missing_param" if _arguments(best).get(name) is None else "wrong_param"
            yield Failure(kind, f"a call with {_wanted(name, group[name])}", _made([best]))


def check_invented(
    expected: Expected, calls: list[Call], told: str, schemas: Schemas
) -> Iterator[Failure]:
    """`told` is what the prompt and the user have said, and what tools gave in earlier turns."""
    names = expected.no_invented_params
    for call in calls if names else []:
        declared = schemas.get(call.name, {}).get("properties", {})
        for name, value in _arguments(call).items():
            own = declared.get(name)
            offered = isinstance(own, dict) and ("enum" in own or own.get("default") == value)
            checked = name in names if isinstance(names, list) else not offered
            if checked and not all(contains(told, leaf) for leaf in leaves(value)):
                yield Failure("invented_param", f"{name} to be a value it was told", _made([call]))
        told += f"\n{call.result}"


def misfits(arguments: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    return [name for name, value in wanted.items() if not fits(arguments.get(name), value)]


def fits(given: Any, wanted: Any) -> bool:
    """Equal or contained, with case and space normalised. None stands for any value."""
    if given is None or wanted is None:
        return given not in (None, "")
    if isinstance(wanted, dict):
        return _fits_keys(given, wanted)
    if isinstance(wanted, list):
        items = given if isinstance(given, list) else [given]
        return all(any(fits(item, one) for item in items) for one in wanted)
    if _equal(given, wanted):
        return True
    if isinstance(wanted, bool) or isinstance(given, int | float):
        return False
    return any(asserts(leaf, str(wanted)) for leaf in leaves(given))


def operator(wanted: Any) -> tuple[str, Any] | None:
    known = ({"equals"}, {"contains"}, {"any_of"})
    return next(iter(wanted.items())) if isinstance(wanted, dict) and set(wanted) in known else None


def by_name(params: dict[str, Any] | list[str]) -> dict[str, Any]:
    return params if isinstance(params, dict) else dict.fromkeys(params)


def leaves(value: Any) -> list[str]:
    """The texts and numbers in a value."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [] if value in (None, "") or isinstance(value, bool) else [str(value)]


def _fits_keys(given: Any, wanted: dict[str, Any]) -> bool:
    match operator(wanted):
        case ("equals", value):
            return _equal(given, value)
        case ("any_of", list(values)):
            return any(fits(given, value) for value in values)
        case (_, value):
            return fits(given, value)
    return isinstance(given, dict) and not misfits(given, wanted)


def _equal(given: Any, wanted: Any) -> bool:
    if isinstance(given, int | float) and isinstance(wanted, str):
        wanted = float(wanted) if re.fullmatch(r"-?\d+\.\d+", wanted) else wanted
    if given == wanted and isinstance(given, bool) == isinstance(wanted, bool):
        return True
    return "".join(normal(str(given)).split()) == "".join(normal(str(wanted)).split())


def _arguments(call: Call) -> dict[str, Any]:
    return call.arguments if isinstance(call.arguments, dict) else {}


def _wanted(name: str, value: Any) -> str:
    return name if value is None else f"{name} = {json.dumps(value, ensure_ascii=False)}"


def _made(calls: list[Call]) -> str:
    made = (f"{c.name}({json.dumps(c.arguments, ensure_ascii=False)[:200]})" for c in calls[:5])
    return f"it called {', '.join(made) or 'no tool'}"
