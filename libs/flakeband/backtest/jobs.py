"""Stamp a history job by job, as a sidecar would have with the list of each moment."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from flakeband.events import Attempt, Event, Job, QuarantineList, Result
from flakeband.job_events import job_events
from flakeband.triage import project as projects


class JobSequence:
    """Carries one project's suite size and flagged boards from each job to the next."""

    def __init__(self, listing: QuarantineList, *, backfill: bool = False) -> None:
        self._listing = replace(listing, entries=[])
        self._known = listing
        self._backfill = backfill
        self._project: projects.Project | None = None
        # What the last job showed of the project: its boards, and the suite's size.
        self.findings: Sequence[Event] = ()

    def events(self, results: list[Result]) -> tuple[list[Attempt], Job]:
        listing = self._listing
        attempts, job = job_events(results, listing, backfill=self._backfill)
        self._project, self.findings = projects.step(self._project, job, lambda *_: listing.policy)
        suite = self._project.suite
        listing.suite_size = max(suite.size, self._known.suite_size)
        # The list tells of today. Once the history itself can judge a board, it does.
        judged = {board.hardware_id for board in suite.boards if board.since is not None}
        listing.flagged_boards = [
            *(board.hardware_id for board in suite.boards if board.flagged),
            *(name for name in self._known.flagged_boards if name not in judged),
        ]
        return attempts, job


def split_jobs(results: Iterable[Result]) -> Iterator[list[Result]]:
    for _, job in groupby(results, attrgetter("job_id", "project")):
        yield list(job)


def history_events(
    results: Iterable[Result],
    listing_for: Callable[[str | None], QuarantineList],
    *,
    backfill: bool = False,
) -> Iterator[tuple[list[Attempt], Job]]:
    """`listing_for` is asked once for each project that the lines name, None included."""
    sequences: dict[str | None, JobSequence] = {}
    by_project: dict[str, JobSequence] = {}
    for job in split_jobs(results):
        named = job[0].project
        if named not in sequences:
            listing = listing_for(named)
            sequence = JobSequence(listing, backfill=backfill)
            sequences[named] = by_project.setdefault(listing.project, sequence)
        yield sequences[named].events(job)
