"""The change under test, and whether it edits a test."""

from functools import cached_property

from msgspec import Struct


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
