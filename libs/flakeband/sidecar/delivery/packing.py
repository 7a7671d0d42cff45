"""Events packed for sending: the same bytes go to the gateway or wait in the spool."""

import zlib
from collections.abc import Iterable, Iterator

import msgspec

from flakeband.events import Attempt, Batch, Job

# Both are half of what the gateway takes.
_ATTEMPTS = 10_000
_BYTES = 16 * 2**20
_GZIP = 31


class PackedBatch(msgspec.Struct, frozen=True):
    project: str
    attempts: int
    jobs: int
    # A Batch as gzipped JSON.
    body: bytes

    def unpacked(self) -> Batch:
        return msgspec.json.decode(zlib.decompress(self.body, _GZIP), type=Batch)

    def halves(self) -> list["PackedBatch"]:
        """Two smaller batches, or none if this one holds a single event."""
        return [
            part for half in _halves(self.unpacked()) for part in pack_batch(self.project, half)
        ]


def pack(jobs: Iterable[tuple[list[Attempt], Job]]) -> Iterator[PackedBatch]:
    """Small jobs share a batch. A job's own event follows the last of its attempts."""
    batches: dict[str, Batch] = {}
    for attempts, job in jobs:
        batch = batches.setdefault(job.project, Batch())
        if batch.jobs and len(batch.attempts) + len(attempts) > _ATTEMPTS:
            yield from pack_batch(job.project, batch)
            batch = batches[job.project] = Batch()
        whole = max(0, len(attempts) - 1) // _ATTEMPTS * _ATTEMPTS
        for start in range(0, whole, _ATTEMPTS):
            yield from pack_batch(job.project, Batch(attempts=attempts[start : start + _ATTEMPTS]))
        batch.attempts += attempts[whole:]
        batch.jobs.append(job)
    for project, batch in batches.items():
        yield from pack_batch(project, batch)


def pack_batch(project: str, batch: Batch) -> Iterator[PackedBatch]:
    text = msgspec.json.encode(batch)
    if len(text) > _BYTES and (halves := _halves(batch)):
        for half in halves:
            yield from pack_batch(project, half)
    else:
        yield PackedBatch(
            project, len(batch.attempts), len(batch.jobs), zlib.compress(text, 1, _GZIP)
        )


def _halves(batch: Batch) -> list[Batch]:
    attempts, jobs, gates = batch.attempts, batch.jobs, batch.gates
    if not (middle := (len(attempts) + len(jobs) + len(gates)) // 2):
        return []
    of_jobs = max(0, middle - len(attempts))
    of_gates = max(0, of_jobs - len(jobs))
    return [
        Batch(attempts=attempts[:middle], jobs=jobs[:of_jobs], gates=gates[:of_gates]),
        Batch(attempts=attempts[middle:], jobs=jobs[of_jobs:], gates=gates[of_gates:]),
    ]
