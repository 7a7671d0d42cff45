"""Load that costs its sender little, since sender and server share the cores."""

import zlib
from collections.abc import Callable

import msgspec

from flakeband.api.client import project_path
from flakeband.events.terms import HOUR
from tools import workload
from tools.servers import Server

TESTS = 1_000


def passing_jobs() -> Callable[..., bytes]:
    """Gives the body of a request with the numbered jobs of one shard of 1,000 sound tests."""
    [first] = workload.batches(workload.results(TESTS, 1, flaky_share=0))
    [job] = first.jobs
    for attempt in first.attempts:
        attempt.started_at, attempt.attempt_id = job.started_at, "@" + attempt.attempt_id[12:]
    job.job_key = "@" + job.job_key[12:]

    def filled(events: bytes, number: int, shard: int) -> bytes:
        changes = {
            "@": f"{zlib.crc32(b'%d' % number):08x}{shard:04x}",
            "tests/": f"shard_{shard}/",
            job.job_id: f"job-{number}-{shard}",
            job.commit_sha: f"{zlib.crc32(b'%d' % number):08x}" * 5,
            job.started_at: job.started_at + number * HOUR // 6,
        }
        for old, new in changes.items():
            events = events.replace(str(old).encode(), str(new).encode())
        return events

    templates = [msgspec.json.encode(events)[1:-1] for events in (first.attempts, first.jobs)]

    def body(*numbers: int, shard: int = 0) -> bytes:
        lists = (b",".join(filled(part, n, shard) for n in numbers) for part in templates)
        return b'{"attempts":[%b],"jobs":[%b]}' % tuple(lists)

    return body


def send(server: Server, body: bytes) -> None:
    server.client.request("POST", project_path(workload.PROJECT, "events"), body)
