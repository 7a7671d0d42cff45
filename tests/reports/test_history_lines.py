import gzip
import json

import pytest

from flakeband.errors import FlakebandError
from flakeband.events import QuarantineList
from flakeband.job_events import job_events
from flakeband.reports.history import read_history

LINE = {"test_id": "7", "job_id": "j", "status": "fail", "started_at": "2026-03-02T10:00:00Z"}
CLEAN = json.dumps(LINE).encode() + b"\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "history.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return list(read_history(path))

    return read


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        b"\r\n" + CLEAN.replace(b"\n", b"\r\n") + b"  \r\n",
        gzip.compress(CLEAN, mtime=0),
        LINE | {"test_id": 7},
        LINE | {"status": "FAILED"},
        LINE | {"attempt": None, "project": None, "something": {"else": 1}},
        LINE | {"started_at": "2026-03-02 11:00+01:00"},
        LINE | {"started_at": "2026/03/02 10:00:00 UTC"},
        LINE | {"started_at": 1772445600},
        {key.upper(): value for key, value in LINE.items()},
    ],
)
def test_other_spellings_read_the_same(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + CLEAN[:30], "line 2: .*truncated"),
        (LINE | {"status": "maybe"}, "line 1: status is 'maybe'"),
        (LINE | {"started_at": "02/03/2026"}, "line 1: started_at .* ISO 8601"),
        (LINE | {"test_id": ""}, "line 1: test_id"),
        (LINE | {"attempt": -1}, "line 1: .*attempt"),
        ({"test_id": "a"}, "line 1: .*job_id"),
        (b"[" * 100_000, "line 1"),
        (CLEAN.decode().encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN * 50, mtime=0)[:-12], "broken gzip"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named_with_its_cause(read, content, message):
    with pytest.raises(FlakebandError, match=f"history.jsonl.*{message}"):
        read(content)


def test_a_line_that_stands_twice_counts_once_and_an_unnumbered_retry_counts(read):
    retry = json.dumps(LINE | {"status": "pass", "started_at": "2026-03-02T10:01:00Z"}).encode()
    attempts, job = job_events(read(CLEAN + CLEAN + retry), QuarantineList(project="p"))
    assert [(a.attempt, a.status, a.run_attempts) for a in attempts] == [
        (1, "fail", 2),
        (2, "pass", 2),
    ]
    assert (job.flaky, job.failed) == (1, 0)
