"""Which file of the repository holds a test, and who owns that file."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from flakeband.reports.model import Case, Report
from flakeband.reports.naming import is_file, relative_path
from flakeband.sidecar.context.checkout import Checkout

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_EXTENSIONS = ("py", "java", "kt", "scala", "groovy", "cs", "swift", "php", "rb")
_GO_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_STACK_TOKEN = re.compile(r"(?:[A-Za-z]:)?[\w@./\\-]+")
# A file and a line, as in `cart.py:12`, `"cart.py", line 12`, `Cart.cs:line 12`, `cart.c(12)`.
_FRAME = re.compile(
    r"(?<![\w@.$/\\-])(?:(?:[\w.@-]*/+)?([\w.$]++(?:<\w++>)?)\()?"
    r"([\w@./\\-]++)(?=:\d|\", line |:line |\(\d)"
)
_THIRD_PARTY = re.compile(r"node_modules/|-packages/|/lib/python\d|/pkg/mod/|/\.cargo/|/gems/")
_TEST_FILE = re.compile(r"(?:[._-](?:test|spec|cy)|__tests__[/\\].*|Tests?)\.\w{1,6}$")


class Ownership:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._owners: dict[str, list[str]] = {}
        self._folders: dict[str, set[str]] = {}
        self._stacks: dict[str, list[str]] = {}
        self._go_tests: dict[str, dict[str, str]] = {}

    def locate(self, report: Report) -> None:
        """Make each case's file relative to the repository, and find it where none is given."""
        near = report.paths[0].absolute() if report.paths else self._checkout.folder
        known: dict[tuple[str | None, str | None], str | None] = {}
        for case in report.cases:
            if report.runner == "go" and case.group:
                case.file = self._go_file(case) or case.file
                continue
            if (key := (case.file, case.group)) not in known:
                known[key] = self._first(_candidates(*key), near) or case.file
            case.file = known[key]
            if case.file is None and case.stack:
                case.file = self._first(self._in_stack(case.stack), near)

    def owners(self, file: str) -> list[str]:
        if file not in self._owners:
            rules = self._rules
            self._owners[file] = [name for _kind, name in rules.of(file)] if rules else []
        return self._owners[file]

    def files_in(self, stack: str) -> list[str]:
        """The repository's own files that a stack names, in its order."""
        if stack not in self._stacks:
            places = dict.fromkeys(_FRAME.findall(stack))
            files = (self.tracked(method, path) for method, path in places)
            self._stacks[stack] = list(dict.fromkeys(filter(None, files)))
        return self._stacks[stack]

    def tracked(self, method: str, path: str) -> str | None:
        if _THIRD_PARTY.search(path := path.replace("\\", "/")):
            return None
        if method and "/" not in path:  # a JVM names the package, and then the file without it
            path = "/".join([*method.split(".")[:-2], path])
        ending = "/" + re.sub(r"^(?:\.{0,2}/)+", "", path)
        named = self._by_name.get(path.rpartition("/")[2], ())
        if whole := [file for file in named if ending.endswith(f"/{file}")]:
            return max(whole, key=len)
        partial = [file for file in named if file.endswith(ending)]
        return partial[0] if len(partial) == 1 else None

    def _first(self, candidates: Iterator[str], near: Path) -> str | None:
        root = self._checkout.root
        for name in candidates:
            for folder in (self._checkout.folder, root) if self._is_near(name) else ():
                path = Path(os.path.normpath(folder / name))
                if path.is_relative_to(root) and is_file(path):
                    return path.relative_to(root).as_posix()
            same_name = self._by_name.get(name.rpartition("/")[2], ())
            if fitting := [file for file in same_name if file.endswith(f"/{name}")]:
                # In a monorepo, the report lies in the package that it is about.
                return max(fitting, key=lambda f: len(os.path.commonpath([root / f, near])))
        return None

    def _is_near(self, name: str) -> bool:
        """Most guesses are wrong, and one look at a folder rules out all that lie in it."""
        parent, slash, base = name.rpartition("/")
        if parent + slash not in self._folders:
            names = self._folders[parent + slash] = set()
            for top in {self._checkout.folder, self._checkout.root}:
                with suppress(OSError, ValueError):
                    names.update(path.name for path in (top / (parent + slash)).iterdir())
        return base in self._folders[parent + slash]

    def _in_stack(self, stack: str) -> Iterator[str]:
        for token in dict.fromkeys(_STACK_TOKEN.findall(stack)):
            if len(token) < 500 and "node_modules" not in token and _TEST_FILE.search(token):
                yield relative_path(token, self._checkout.root)

    def _go_file(self, case: Case) -> str | None:
        package = case.group or ""
        if package not in self._go_tests:
            tests = self._go_tests[package] = {}
            for file in self._go_packages.get(package, ()):
                tests |= dict.fromkeys(_GO_TEST.findall(self._text(file)), file)
        return self._go_tests[package].get(case.test_id.rpartition("::")[2].partition("/")[0])

    @cached_property
    def _go_packages(self) -> dict[str, list[str]]:
        modules = {
            PurePosixPath(file).parent: name[1]
            for file in self._by_name.get("go.mod", ())
            if (name := re.search(r"^module\s+\"?([^\s\"]+)", self._text(file), re.MULTILINE))
        }
        packages: dict[str, list[str]] = {}
        for file in self._checkout.files:
            if file.endswith("_test.go"):
                path = PurePosixPath(file)
                if top := next((folder for folder in path.parents if folder in modules), None):
                    package = PurePosixPath(modules[top], path.parent.relative_to(top))
                    packages.setdefault(str(package), []).append(file)
        return packages

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in self._checkout.files:
            files.setdefault(file.rpartition("/")[2], []).append(file)
        return files

    @cached_property
    def _rules(self) -> Any:
        if not (text := next(filter(None, map(self._text, _CODEOWNERS)), None)):
            return None
        from codeowners import CodeOwners

        try:
            return CodeOwners(text)
        except (ValueError, re.error):
            # GitHub and GitLab pass over a line that they cannot read, and keep the rest.
            return CodeOwners("\n".join(line for line in text.splitlines() if "[" not in line))

    def _text(self, file: str) -> str:
        try:
            return (self._checkout.root / file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return ""


def _candidates(file: str | None, group: str | None) -> Iterator[str]:
    if file:
        yield file
    if not group or " " in group or len(group) > 300:
        return
    if "/" in group:
        yield group
        return
    # A dotted name is a module or class, perhaps followed by classes inside it.
    parts = re.split(r"[.\\]", re.split(r"[$+]", group)[0])
    for end in range(len(parts), max(0, len(parts) - 3), -1):
        yield from (f"{'/'.join(parts[:end])}.{extension}" for extension in _EXTENSIONS)
    yield from (f"{parts[-1]}.{extension}" for extension in ("kt", "cs", "swift", "php"))
