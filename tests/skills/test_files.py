"""Skill and case files, as people write and save them."""

import json
from pathlib import Path

import pytest

from flakeband_skills.declarations.skills import load_skills
from tests.skills.stage import ASKS, EXAMPLE, SHIPPED, SKILL, run, shop, skills, write

CASE_FAULTS = [
    (SHIPPED.replace("required_", "requierd_"), 5, "did you mean `required_facts`?"),
    (SHIPPED.replace("  required", "required"), 5, "a key of `expected`, so check its indent"),
    (SHIPPED.replace("    content", "   content"), 3, "check the indent"),
    (SHIPPED.replace("    content", "\tcontent"), 3, "spaces, not tabs"),
    (SHIPPED.replace("Where is", "Say: where is"), 3, "quote text that holds a colon"),
    (SHIPPED.replace("role: ", "role:\xa0"), 3, "line 2 has a no-break"),
    (SHIPPED.replace("role: user", "role: usr"), 2, "`role` takes"),
    (SHIPPED + "  required_facts: [x]", 6, "stands twice"),
    (SHIPPED + "  should_call_tool: qeury", 6, "did you mean `query`?"),
    (
        SHIPPED + "  required_params:\n    order_id: 1\n    forbidden_facts: x",
        8,
        "check its indent",
    ),
    (SHIPPED + "  forbidden_params:\n    oder_id: 1", 7, "did you mean `order_id`?"),
    (SHIPPED + "  no_invented_params: [oder_id]", 6, "did you mean `order_id`?"),
    (SHIPPED + "  should_call_tool: no\n  required_params: [note]", 6, "is false, yet"),
    (ASKS + "tool_results:\n  query: 1\n  expected: {}", 6, "check its indent"),
    (SHIPPED + "pre_hook: hooks.py:seed", 6, "no hooks.py"),
    (SHIPPED + "samples: 0", 6, "`samples`"),
    (SHIPPED + "  forbidden_facts: ['']", 6, "cannot be empty"),
    (SHIPPED + "id: 0", 6, "has the id `0` too"),
    ("id: x\n", 1, "`conversation` is missing"),
    ("# nothing\n", 1, "is empty"),
    ("conversation: &a [{content: x, expected: &b {turns: [*b]}}]", 1, "holds itself"),
    (SHIPPED.replace("shipped", "已发货").encode("gbk"), 5, "save it as UTF-8"),
]
SKILL_FAULTS = [
    (SKILL + "temprature: 0", 12, "did you mean `temperature`?"),
    (SKILL + "temperature: 0,5", 12, "a number, such as 0.5"),
    (SKILL.replace("required", "requird"), 7, "did you mean `required`?"),
    (SKILL.replace("note: {type: string", "note: {type: strng"), 8, "did you mean `string`?"),
    (SKILL.replace("system_prompt: Help", "system_prompt_file: p.md #"), 3, "no file"),
]


@pytest.mark.parametrize(
    ("file", "text", "line", "advice"),
    [("cases/a.yaml", *fault) for fault in CASE_FAULTS]
    + [("skill.yaml", *f) for f in SKILL_FAULTS],
    ids=lambda value: str(value)[-20:],
)
def test_a_fault_names_file_and_line_before_any_request(endpoint, file, text, line, advice):
    shop(**{"0": SHIPPED})
    write({f"skills/shop/{file}": text})

    done = skills("run", "--source", "real")

    assert (done.exit_code, endpoint.requests) == (2, [])
    assert f"skills/shop/{file}:{line}: " in done.stderr
    assert advice in done.stderr


def test_the_faults_of_all_files_are_told_at_once():
    shop(a="idd: 1", b="idd: 2")
    write({"skills/shop/cases/c.yaml.txt": SHIPPED})
    said = skills("run").stderr
    assert all(name in said for name in ("a.yaml:1", "b.yaml:1", "rename it to c.yaml"))


def _read(folder):
    [skill] = load_skills(folder)
    return skill.data_version, [(plan.case, plan.scripts, plan.canned) for plan in skill.plans]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(here, encoding):
    for path in EXAMPLE.rglob("*.yaml"):
        text = path.read_text("utf-8").replace("\n", "\r\n")
        write({path.relative_to(EXAMPLE).with_suffix(".YML"): text.encode(encoding)})
    assert _read(here) == _read(EXAMPLE)


def test_what_yaml_would_convert_stays_as_it_was_written(here):
    params = "required_params: {order_id: 0123, note: 2026-01-02}"
    shop(a=f"id: 007\nconversation: [no]\nexpected:\n  required_facts: [1.50, 12:30]\n  {params}")
    [(case, [[step]], _)] = _read(here)[1]
    assert (case.id, step.content) == ("007", "no")
    assert [fact.any_of for fact in case.expected.required_facts] == [["1.50"], ["12:30"]]
    assert case.expected.required_params == {"order_id": "0123", "note": "2026-01-02"}


def test_parameters_may_be_a_json_schema(endpoint):
    schema = {"type": "object", "properties": {"type": {"enum": [1, 2]}}, "required": ["type"]}
    shop(f"model: m\ntools:\n- name: t\n  parameters: {json.dumps(schema)}", a=SHIPPED)
    run()
    assert endpoint.requests[0]["tools"][0]["function"]["parameters"] == schema


def test_init_writes_a_skill_that_runs_and_overwrites_none():
    assert skills("init", "--name", "sky").exit_code == 0
    assert [case["skill"] for case in run(source="mock").values()] == ["sky", "sky"]
    assert skills("init", "--name", "sky").exit_code == 2

    schema = Path("skills/case.schema.json").read_text()
    assert schema == skills("schema", "case").stdout
    assert "required_facts" in json.loads(schema)["$defs"]["Expected"]["anyOf"][0]["properties"]
