"""Release 1's sidecar, in its own code, against today's server and today's list."""

import json
import os
import subprocess
import sys

import msgspec
import pytest
from msgspec import inspect
from msgspec.structs import replace

from flakeband.events import (
    Excuse,
    PolicyVersion,
    QuarantineEntry,
    QuarantineList,
    Suite,
    WornOut,
    release1,
)
from flakeband.events.catalogue import key_of, topic_of
from flakeband.events.codec import WHOLE_EVENT, decode_record, encode_record
from flakeband.policy import Policy, parse_policy
from flakeband.quarantine.listing import lean
from tests.compatibility import story
from tests.compatibility.release import OldCommands, path_of, recorded, server_at, unpack
from tests.runtime.platforms import Platform

MAP_IT = "put it in release 1's terms, in flakeband/events/release1.py"
# Release 1 would refuse this. Passing over it, a gate would fall back on a mode that excuses.
LATER_POLICY = 'mode = "observe"\nquarantine_on = "flake_rate"\n'


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return unpack("sidecar-source", tmp_path_factory.mktemp("release1"))


def in_release_1(source, code, given):
    """Run code with release 1's modules. It gets `given`, and sets `answer`."""
    script = f"""
import sys, msgspec, flakeband.events as events, flakeband.events.codec as codec
assert events.__file__.startswith({str(source)!r})
given = msgspec.msgpack.decode(sys.stdin.buffer.read())
{code}
sys.stdout.buffer.write(msgspec.json.encode(answer))"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=msgspec.msgpack.encode(given),
        env=os.environ | path_of(source),
        capture_output=True,
    )
    assert not done.returncode, f"{done.stderr.decode()[-600:]}\n{MAP_IT}"
    return json.loads(done.stdout)


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def extremes(kind):
    """Values of a type that between them hold every choice and every limit of every field."""
    match kind:
        case inspect.StructType():
            each = {field.name: extremes(field.type) for field in kind.fields}
            return [
                kind.cls(**{name: values[n % len(values)] for name, values in each.items()})
                for n in range(max(map(len, each.values())))
            ]
        case inspect.ListType() | inspect.VarTupleType():
            return [[item] for item in extremes(kind.item_type)]
        case inspect.DictType():
            return [{"key": item} for item in extremes(kind.value_type)]
        case inspect.UnionType():
            return [value for member in kind.types for value in extremes(member)]
        case inspect.LiteralType():
            return list(kind.values)
        case inspect.IntType() | inspect.FloatType():
            low = kind.ge if kind.gt is None else kind.gt + 1e-9
            high = kind.le if kind.lt is None else kind.lt - 1e-9
            return [-(2**40) if low is None else low, 2**40 if high is None else high]
        case inspect.Metadata():
            return extremes(kind.type)
    plain = {inspect.StrType: ['a "b"\n\x7f支'], inspect.BoolType: [False, True]}
    plain[inspect.BytesType] = [b"1234"]
    return (plain | {inspect.NoneType: [None]})[type(kind)]


def test_release_1_decodes_every_list_that_todays_types_can_hold(source):
    lists = extremes(inspect.type_info(QuarantineList))
    assert "flake_rate" in {each.policy.quarantine_on for each in lists}
    bodies = [msgspec.json.encode(release1.list_for_release1(each)) for each in lists]

    code = "answer = [msgspec.json.decode(body, type=events.QuarantineList) for body in given]"
    read = in_release_1(source, code, bodies)

    assert read == list(map(json.loads, bodies)), "it reads all that it is sent, and lacks nothing"
    assert {each["version"] for each in read} == {1}


def test_every_later_field_of_an_entry_has_been_weighed_for_old_gates():
    _, types = msgspec.json.schema_components([QuarantineList])
    _, policy_types = msgspec.json.schema_components([Policy])
    later = {
        f"{kind}.{name}"
        for kind, schema in types.items()
        if kind in release1.FIELDS and kind not in policy_types
        for name in schema["properties"].keys() - release1.FIELDS[kind].split()
    }
    assert later == release1.LATER_FIELDS.keys(), MAP_IT


def test_release_1_reads_the_lists_topics_and_today_loses_nothing_by_it(source):
    odd = '[[tests]]\nmatch = "a\\"\\\\\\u007f\\n支😀"\nnever_quarantine = true\n'
    texts = [story.POLICY, LATER_POLICY + odd]
    events = [
        *(PolicyVersion(project="p", version=1, at=0, actor="a", text=text) for text in texts),
        *extremes(inspect.type_info(QuarantineEntry)),
        *extremes(inspect.type_info(Suite)),
    ]
    records = [(topic_of(e), key_of(e).encode(), *encode_record(e)) for e in events]

    read = in_release_1(source, "answer = [codec.decode_record(*r[:3]) for r in given]", records)

    assert read[0]["text"] == story.POLICY
    assert parse_policy(read[1]["text"]) == replace(parse_policy(texts[1]), quarantine_on="score")
    for record, event in zip(records, events, strict=True):
        assert as_json(decode_record(*record)) == as_json(event)
    unknown = [(WHOLE_EVENT, b"\0\0\0\x1b\x57of a later version")]
    assert decode_record(*records[1][:3], unknown).text == read[1]["text"]


def test_an_excuse_worn_out_in_one_environment_is_worn_out_for_an_old_gate():
    excuse = Excuse(signature="s", worn_out_on=["a"], worn_out_in=[WornOut("b", "linux")])
    entry = QuarantineEntry(
        project="p", test_id="t", sequence=1, at=0, band="red", excuses=[excuse]
    )

    assert release1.for_release1(entry)["excuses"] == [
        {"signature": "s", "worn_out_on": ["a", "b"]}
    ]


def test_a_lean_list_lacks_only_what_no_gate_reads():
    whole = msgspec.convert(recorded("answers")["stored"]["shop/quarantine"], QuarantineList)
    sent = lean(replace(whole, policy=replace(whole.policy, quarantine_on="flake_rate")))

    assert b"flake_rate" not in msgspec.json.encode(sent)
    entries = [replace(entry, deadline=None) for entry in whole.entries]
    assert msgspec.convert(sent, QuarantineList) == replace(whole, entries=entries) != whole


def assert_old_sidecar_works(source, folder, server, *options):
    old, new = OldCommands(source, folder, server), Platform(folder, server)

    def push(text):
        (folder / "policy.toml").write_text(text)
        new.run("policy", "push", folder / "policy.toml", "--project=shop")
        server.settle("shop")

    def excused(platform):
        rulings = story.rulings(platform, *options)
        return {name: set(ruling["excused"]) for name, ruling in rulings.items()}

    push(story.POLICY)
    history = story.write(folder / "history.jsonl", story.shop(range(90, story.PIPELINES)))
    old.run("publish", history, "--no-spool", *options)
    server.settle("shop")
    before = excused(old)
    assert {"cart::flaky", "cart::claimed"} <= before["flake"] <= excused(new)["flake"]
    assert not before["fault"]
    assert not {"cart::guarded", "cart::broken", "cart::flaky_then_broken"} & before["flake"]

    push('quarantine_on = "flake_rate"\n' + story.POLICY)
    assert "cart::flaky" in excused(old)["flake"] <= excused(new)["flake"]
    push(LATER_POLICY)
    assert excused(old) == {"flake": set(), "fault": set()}
    assert new.get("shop", "quarantine", version=2)["policy"]["quarantine_on"] == "flake_rate"


@pytest.mark.slow
def test_release_1s_sidecar_publishes_and_gates_through_todays_gateway(source, tmp_path):
    with server_at(story.OPENED, tmp_path / "data") as server:
        assert_old_sidecar_works(source, tmp_path, server.ready())


@pytest.mark.kafka
def test_release_1s_sidecar_publishes_and_gates_on_todays_topics(source, tmp_path, broker):
    options = "--kafka", broker.address
    with server_at(story.OPENED, tmp_path / "data", *options, "--partitions=2") as server:
        assert_old_sidecar_works(source, tmp_path, server.ready(), *options)
