"""Load that costs its sender little, since sender and server share the cores."""

import zlib
from collections.abc import Iterator
from itertools import count

import msgspec

from flakeband.events import Batch
from flakeband.events.terms import HOUR
from flakeband.sidecar.client import project_path
from tools import workload
from tools.servers import Server

REQUEST_ATTEMPTS = 10_000


def passing_jobs(tests: int) -> Iterator[list[bytes]]:
    """For each job, the bodies of its requests. Every test passes."""
    [first] = workload.batches(workload.results(tests, 1, flaky_share=0))
    [job] = first.jobs
    for attempt in first.attempts:
        attempt.started_at, attempt.attempt_id = job.started_at, "@@@@@@" + attempt.attempt_id[6:]
    job.job_key = "@@@@@@" + job.job_key[6:]
    parts = [
        Batch(attempts=first.attempts[start : start + REQUEST_ATTEMPTS])
        for start in range(0, tests, REQUEST_ATTEMPTS)
    ]
    parts[-1].jobs = [job]
    templates = list(map(msgspec.json.encode, parts))
    for number in count():
        changes = {
            "@@@@@@": f"{number:06x}",
            job.job_id: f"job-{number}",
            job.commit_sha: f"{zlib.crc32(b'%d' % number):08x}" * 5,
            job.branch and f'"{job.branch}"': '"main"',
            job.started_at: job.started_at + number * HOUR // 6,
        }
        bodies = templates
        for old, new in changes.items():
            bodies = [body.replace(str(old).encode(), str(new).encode()) for body in bodies]
        yield bodies


def send(server: Server, body: bytes) -> None:
    server.client.request("POST", project_path(workload.PROJECT, "events"), body)
