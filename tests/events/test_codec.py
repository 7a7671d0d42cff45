import subprocess
import sys
from contextlib import suppress
from types import NoneType
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import fields, replace

from flakeband.events import Attempt, Job, JobFailure, PolicyVersion, Scorecard, Suite
from flakeband.events.codec import (
    SECTIONS,
    UndecodableError,
    check,
    decode,
    decode_record,
    encode,
    schema_text,
)

ATTEMPT = Attempt(
    attempt_id="a", project="p", test_id="t/测试", job_id="j", status="fail", started_at=5
)
KEY = "p/t/测试".encode()
JOB = Job(job_key="k", project="p", job_id="j", started_at=5)
FAILURE = JobFailure(test_id="t", signature="s", fail_reason="CRASH", clock_offset_ms=float("inf"))


def test_a_record_in_its_place_comes_back_whole():
    assert decode_record("attempts", KEY, encode(ATTEMPT)) == ATTEMPT


@pytest.mark.parametrize(
    ("topic", "key", "value", "cause"),
    [
        ("attempts", KEY, None, "framing"),
        ("attempts", KEY, b'{"test_id": "t"}', "framing"),
        ("attempts", KEY, b"\0\0\0\x07\xcf", "schema id 1999 is unknown"),
        ("attempts", KEY, encode(ATTEMPT)[:-3], "not a valid Attempt"),
        ("attempts", KEY, encode(ATTEMPT) + b"x", "bytes follow"),
        ("attempts", KEY, encode(replace(ATTEMPT, started_at=2**62)), "started_at"),
        ("attempts", KEY, encode(replace(ATTEMPT, run_attempts=-1)), "run_attempts"),
        ("attempts", KEY, encode(replace(ATTEMPT, status="unknown")), "status"),
        ("attempts", KEY, encode(replace(ATTEMPT, clock_offset_ms=float("nan"))), "finite"),
        ("jobs", b"p", encode(replace(JOB, failures=[FAILURE])), "finite"),
        ("jobs", b"a/b", encode(replace(JOB, project="a/b")), "slash"),
        ("attempts", b"p", encode(JOB), "does not belong on attempts"),
        ("attempts", None, encode(ATTEMPT), "its key must be"),
        (
            "policies",
            b"p/1",
            encode(PolicyVersion(project="p", version=1, at=0, actor="a", text="mode = 3")),
            "mode",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_that_could_harm_a_processor_is_refused(topic, key, value, cause):
    with pytest.raises(UndecodableError, match=cause):
        decode_record(topic, key, value)


@settings(max_examples=500)
@given(st.integers(0, len(encode(ATTEMPT))), st.binary(min_size=1, max_size=12))
def test_damaged_bytes_give_a_sound_event_or_the_one_error(place, damage):
    message = encode(ATTEMPT)
    with suppress(UndecodableError):
        event = decode(message[:place] + damage + message[place + len(damage) :])
        assert decode(encode(event)) == event


def test_schemas_are_found_by_id():
    assert '"BandTransition"' in schema_text(5001)
    assert schema_text(1) is None


def test_the_catalogue_loads_no_codec():
    program = "import sys, flakeband.events.catalogue; print('fastavro' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_number_that_avro_cannot_hold_is_found_before_it_is_stored():
    with pytest.raises(UndecodableError, match="finite"):
        check(replace(JOB, failures=[FAILURE]))
    with pytest.raises((OverflowError, ValueError)):  # by the version of fastavro
        check(Suite(project="p", sequence=2**63))
    assert check(Suite(project="p", sequence=2**63 - 1))
    # Its bytes look like such a number's.
    assert check(replace(JOB, passed_tests=b"\xcb\x7f\xf8\xcf\x80"))


@given(
    st.lists(
        st.fixed_dictionaries(
            {},
            optional={
                "duration_ms": st.sampled_from([0, 900]),
                "branch": st.sampled_from(["", "a", "a\x02a", "ab"]),
                "stack_trace": st.sampled_from(["", "\0"]),
                "test_file": st.sampled_from(["a.py", "b.py"]),
                "test_owner": st.just("a.py"),
                "incident": st.booleans(),
                "backfill": st.booleans(),
                "former_id": st.just("t"),
            },
        ),
        min_size=2,
    )
)
def test_an_attempt_takes_nothing_from_the_one_before_it(changes):
    attempts = [replace(ATTEMPT, **changed) for changed in changes]
    assert [decode(encode(attempt)) for attempt in attempts] == attempts


def test_a_section_that_was_refused_is_refused_again():
    for _ in range(2):
        with pytest.raises(UndecodableError, match="finite"):
            decode(encode(replace(ATTEMPT, clock_offset_ms=float("nan"))))
    assert decode(encode(ATTEMPT)) == ATTEMPT


@pytest.mark.parametrize("kind", SECTIONS)
def test_a_null_that_a_section_leaves_out_comes_back_as_the_default(kind):
    optional = [field for field in fields(kind) if NoneType in get_args(field.type)]
    assert {field.default for field in optional} == {None}


def test_a_card_that_was_changed_since_it_was_written_is_written_afresh():
    card = Scorecard(project="p", test_id="t", sequence=1, at=5)
    encode(card)
    card.former_ids.append("old")
    card.score_parts = replace(card.score_parts, trend=0.5)
    assert decode(encode(card)) == card
