"""Past runs on disk: history lines, or folders of old reports."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from flakeband.errors import FlakebandError
from flakeband.events import Result
from flakeband.reports.finding import HISTORY, Source, find, matching_files
from flakeband.reports.history import read_history


class _PastJob(NamedTuple):
    started_at: datetime
    job_id: str
    sources: list[Source]


def size_of(paths: Sequence[Path]) -> int:
    return sum(file.stat().st_size for p in paths for file in matching_files(p) if file.is_file())


def past_results(paths: Sequence[Path], progress: Callable[[int], None]) -> Iterator[Result]:
    """Histories in the order given, then reports in order of time. `progress` is told bytes."""
    found = find(paths)
    if found.errors:
        raise FlakebandError(found.errors[0])
    done = 0
    for source in found.sources:
        if source.format == HISTORY:
            yield from read_history(source.paths[0], lambda read: progress(done + read))  # noqa: B023
            done += size_of(source.paths)
    if reports := [source for source in found.sources if source.format != HISTORY]:
        yield from _report_results(reports, paths, lambda read: progress(done + read))


def _report_results(
    sources: list[Source], roots: Sequence[Path], progress: Callable[[int], None]
) -> Iterator[Result]:
    """Each report is read twice, for its time and for its cases, so that few are held at once."""
    from flakeband.reports.reading import read_report, results_of

    folders: dict[Path, list[Source]] = {}
    for source in sources:
        folders.setdefault(_top_entry(source.paths[0], roots), []).append(source)
    jobs: list[_PastJob] = []
    read = 0
    for folder, members in folders.items():
        alone: list[_PastJob] = []
        tests: set[str] = set()
        repeats = False
        for source in members:
            report = read_report(source)
            assert report.started_at
            own = {case.test_id for case in report.cases}
            repeats |= not tests.isdisjoint(own)
            tests |= own
            alone.append(_PastJob(report.started_at, source.paths[0].as_posix(), [source]))
            read += size_of(source.paths)
            progress(read // 2)
        # Reports that hold the same tests are runs of one suite, not parts of one job.
        together = _PastJob(min(job.started_at for job in alone), folder.as_posix(), members)
        jobs += alone if repeats else [together]
    for job in sorted(jobs, key=lambda job: job[:2]):
        yield from results_of([read_report(source) for source in job.sources], job_id=job.job_id)
        read += sum(size_of(source.paths) for source in job.sources)
        progress(read // 2)


def _top_entry(file: Path, roots: Sequence[Path]) -> Path:
    """The file itself, or the subfolder of a given folder that holds it."""
    for root in roots:
        if file != root and file.is_relative_to(root):
            return root / file.relative_to(root).parts[0]
    return file
