"""Publish reports and histories."""

from collections.abc import Iterator
from functools import cache
from tempfile import SpooledTemporaryFile

import msgspec

from flakeband.backtest import stamp_history
from flakeband.errors import FlakebandError
from flakeband.events import Attempt, Job, QuarantineList, Result
from flakeband.events.terms import project_name
from flakeband.scoring.stamping import stamp_job
from flakeband.sidecar.intake import Inputs, Intake
from flakeband.sidecar.link import Link, Receipt
from flakeband.sidecar.parcels import Parcel, pack

_HELD_IN_MEMORY = 32 * 2**20


def publish_inputs(
    inputs: Inputs, intake: Intake, link: Link, *, backfill: bool = False, spool: bool = True
) -> Receipt:
    errors = list(inputs.errors)

    @cache
    def listing_for(project: str | None) -> QuarantineList:
        return link.listing(project_name(project) if project else intake.context.project).content

    def stamped(results: list[Result]) -> tuple[list[Attempt], Job]:
        attempts, job = stamp_job(results, listing_for(None), backfill=backfill)
        if not backfill:  # today's checkout says nothing of who broke an old job
            intake.name_people(attempts, job, listing_for(None).policy)
        return attempts, job

    def parcels() -> Iterator[Parcel]:
        for path in inputs.histories:
            jobs = stamp_history(intake.history(path), listing_for, backfill=backfill)
            try:
                yield from _all_or_none(pack(jobs))
            except FlakebandError as error:
                errors.append(str(error))
        yield from pack(map(stamped, intake.jobs(inputs.reports)))

    receipt = link.deliver(parcels(), spool=spool)
    for error in errors:
        receipt.fail(FlakebandError(error))
    receipt.warnings += inputs.notes
    return receipt


def _all_or_none(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
    """Hold the parcels back, packed, until the last line of their file has proved sound."""
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
        sizes = [held.write(msgspec.msgpack.encode(parcel)) for parcel in parcels]
        held.seek(0)
        for size in sizes:
            yield msgspec.msgpack.decode(held.read(size), type=Parcel)
