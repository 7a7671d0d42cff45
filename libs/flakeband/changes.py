"""The change under test, and whether it edits a test."""

import re
from functools import cached_property

from msgspec import Struct

from flakeband.events.terms import DEFAULT_BRANCH

_QUEUED = re.compile(r"gh-readonly-queue/.+/pr-(\d+)(?:-[0-9a-f]+)?")


def change_names(default_branch: bool, branch: str | None, change_id: str | None) -> set[str]:
    """Two jobs are of one change if they share a name, so a merge queue's counts as its request."""
    if default_branch:
        return {DEFAULT_BRANCH}
    if queued := _QUEUED.fullmatch(branch or ""):
        change_id = change_id or queued[1]
    return set(filter(None, [branch, change_id and f"#{change_id}"]))


class Change(Struct, frozen=True, dict=True):
    """What the change touches: paths in the repository, and their code owners."""

    files: frozenset[str] = frozenset()
    owners: frozenset[str] = frozenset()
    # Why `files` may be incomplete, and what would settle it.
    doubt: str | None = None
    # In spite of that doubt, the files of these tests are known not to be edited.
    unedited: frozenset[str] = frozenset()

    def doubt_about(self, test_id: str) -> str | None:
        return None if test_id in self.unedited else self.doubt

    def edited_test_file(self, test_id: str, *test_files: str | None) -> str | None:
        """The changed file that holds this test, going by its known files and by its id.

        A report names a file from the runner's folder, which may lie below the repository's.
        """
        for name in filter(None, [*test_files, test_id.partition("::")[0]]):
            if name in self.files:
                return name
            for file in self._by_name.get(name.rpartition("/")[2], ()):
                if file.endswith(f"/{name}"):
                    return file
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in sorted(self.files):
            files.setdefault(file.rpartition("/")[2], []).append(file)
        return files


NO_CHANGE = Change()
