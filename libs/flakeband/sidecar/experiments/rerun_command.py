"""`--rerun-command`: the user's own way to run chosen tests, which writes the same reports."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flakeband.errors import FlakebandError
from flakeband.reports.finding import classify
from flakeband.reports.model import Case
from flakeband.sidecar.process import file_versions

_COVERAGE = [
    ".coverage",
    "coverage.*",
    "lcov.info",
    "cover.out",
    "cobertura.xml",
    "coverage",
    "htmlcov",
    ".nyc_output",
    "target/jacoco.exec",
    "target/site/jacoco",
    "build/jacoco",
]


class RerunCommand:
    def __init__(self, text: str) -> None:
        try:
            self._words = shlex.split(text)
        except ValueError as error:
            raise FlakebandError(f"--rerun-command cannot be read: {error}") from error
        if not any("{tests}" in word for word in self._words[1:]):
            raise FlakebandError(
                "--rerun-command needs {tests} where the tests' ids go, as in './test.sh {tests}'"
            )

    def words(self, tests: Sequence[Case]) -> list[str]:
        # An id that starts with a dash would be taken for an option.
        ids = [case.test_id for case in tests if not case.test_id.startswith("-")]
        words = []
        for word in self._words:
            if word == "{tests}":
                words += ids
            elif len(word.split()) > 1:  # the script of `sh -c`
                words.append(word.replace("{tests}", shlex.join(ids)))
            else:
                words += [word.replace("{tests}", i) for i in ids] if "{tests}" in word else [word]
        return words if ids else []


@contextmanager
def files_put_back(patterns: Sequence[str], folder: Path) -> Iterator[None]:
    """Afterwards the job's reports and coverage files are as they were, with no new ones."""
    before = file_versions([*patterns, *_COVERAGE])
    kept = {*_reports(patterns), *file_versions(_COVERAGE)}
    copies = {file: folder / f"kept-{number}" for number, file in enumerate(kept)}
    for file, copy in copies.items():
        shutil.copy2(file, copy)
    try:
        yield
    finally:
        after = file_versions([*patterns, *_COVERAGE])
        for file in {*_reports(patterns), *file_versions(_COVERAGE)} - before.keys():
            file.unlink()
        for file, copy in copies.items():
            if after.get(file) != before.get(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(copy, file)


def _reports(patterns: Sequence[str]) -> list[Path]:
    return [path for source in classify(file_versions(patterns)).sources for path in source.paths]
