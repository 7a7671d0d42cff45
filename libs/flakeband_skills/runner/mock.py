"""Answers from the case's own expectations. It proves the wiring, and nothing of any model."""

import json
from typing import Any

from flakeband_skills.assertions.tools import by_name, operator
from flakeband_skills.declarations.shapes import Expected
from flakeband_skills.runner.replies import Ask, Reply, ToolRequest

_BLANKS = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


class Mock:
    async def reply(self, ask: Ask) -> Reply:
        expectations = ask.step.expected
        if ask.body["messages"][-1]["role"] == "user":
            calls = [call for one in expectations if one.wants_call for call in _calls(one, ask)]
            if calls:
                return Reply(tool_calls=calls)
        facts = [fact.any_of[0] for one in expectations for fact in one.required_facts]
        carried = [value for one in expectations for value in one.carried]
        return Reply(content=";\n".join(facts + carried) or "…")

    async def close(self) -> None:
        pass


def _calls(expected: Expected, ask: Ask) -> list[ToolRequest]:
    schemas, wanted = ask.skill.parameters, by_name(expected.required_params)
    allowed = [name for name in schemas if name not in expected.forbidden_tools] or list(schemas)
    likeliest = max(allowed, key=lambda name: len(wanted.keys() & schemas[name]["properties"]))
    calls = []
    for tool in expected.tools or [likeliest]:
        values = dict.fromkeys(schemas[tool].get("required", [])) | wanted
        declared = schemas[tool]["properties"]
        arguments = {n: _value(v, declared.get(n), ask.step.content) for n, v in values.items()}
        calls.append(ToolRequest(f"mock_{tool}", tool, json.dumps(arguments, ensure_ascii=False)))
    return calls


def _value(wanted: Any, schema: Any, said: str) -> Any:
    match operator(wanted):
        case ("any_of", [first, *_]):
            return first
        case (_, value):
            return value
    if wanted is not None:
        return wanted
    schema = schema if isinstance(schema, dict) else {}
    # The user's own words are never an invented value.
    return (schema.get("enum") or [_BLANKS.get(str(schema.get("type")), said)])[0]
