import json
import shutil
from io import BytesIO
from itertools import product

import msgspec
import pytest
from fastavro import schemaless_reader, schemaless_writer

from flakeband.events import Job
from flakeband.events.codec import SCHEMAS, decode, encode, schema_files
from tools.write_schemas import wanted_files

IDS = sorted(schema_files())


def schema(schema_id):
    return json.loads(schema_files()[schema_id][1].read_bytes())


def example(schema_id):
    kind, path = schema_files()[schema_id]
    return msgspec.json.decode(path.with_suffix(".example.json").read_bytes(), type=kind)


def written(event, writer):
    body = BytesIO()
    schemaless_writer(body, writer, msgspec.to_builtins(event, builtin_types=(bytes,)))
    return body.getvalue()


def test_the_newest_schemas_describe_the_event_types():
    assert not list(wanted_files(SCHEMAS)), "an event type has changed: run `make schemas`"


def test_a_changed_type_gets_a_new_version_and_the_old_one_stays(tmp_path):
    root = shutil.copytree(SCHEMAS, tmp_path / "schemas")
    count = len(list((root / "Job").glob("*.avsc")))
    newest = root / "Job" / f"v{count}.avsc"
    older = json.loads(newest.read_bytes())
    older["fields"].pop()
    newest.write_text(json.dumps(older))

    assert root / "Job" / f"v{count + 1}.avsc" in wanted_files(root)
    assert newest not in wanted_files(root)
    assert newest in wanted_files(root, rewrite=True)


@pytest.mark.parametrize(
    ("writer", "reader"), [(w, r) for w, r in product(IDS, IDS) if w // 1000 == r // 1000]
)
def test_every_version_reads_the_example_of_every_other(writer, reader):
    body = BytesIO(written(example(writer), schema(writer)))
    record = schemaless_reader(body, schema(writer), schema(reader))
    assert set(record) == {field["name"] for field in schema(reader)["fields"]}


@pytest.mark.parametrize("schema_id", IDS)
def test_every_version_decodes_to_todays_type(schema_id):
    event = example(schema_id)
    assert decode(b"\0" + schema_id.to_bytes(4) + written(event, schema(schema_id))) == event
    assert decode(encode(event)) == event


def test_an_instant_is_a_timestamp_to_other_readers():
    message = encode(Job(job_key="k", project="p", job_id="j", started_at=86_400_000))
    record = schemaless_reader(BytesIO(message[5:]), schema(int.from_bytes(message[1:5])))
    assert record["started_at"].isoformat() == "1970-01-02T00:00:00+00:00"


def test_released_ids_never_move():
    first = {kind.__name__: id_ for id_, (kind, _) in schema_files().items() if id_ % 1000 == 1}
    assert (
        first.items()
        >= {
            "Attempt": 1001,
            "Command": 2001,
            "Job": 3001,
            "Scorecard": 4001,
            "BandTransition": 5001,
            "QuarantineEntry": 6001,
            "PolicyVersion": 7001,
            "Suite": 8001,
            "Finding": 9001,
            "DeadLetter": 10001,
        }.items()
    )
