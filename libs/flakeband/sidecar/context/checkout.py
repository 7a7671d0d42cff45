"""What git says about the working directory. Outside git, or without it, it says nothing."""

import os
import re
from functools import cached_property
from hashlib import sha1
from itertools import takewhile
from pathlib import Path

from flakeband.sidecar.context.git import DIFF, TREE, Git, GitError, blobs, names


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        top = next((f for f in (folder, *folder.parents) if os.path.lexists(f / ".git")), None)
        self.in_git = top is not None
        self.root = top or folder
        self.repository = Git(self.root)
        self._trees: dict[str, dict[str, str]] = {}
        self._hashed: dict[str, str | None] = {}

    @property
    def commit(self) -> str | None:
        commit = self._status[0].get("branch.oid")
        return None if commit == "(initial)" else commit

    @property
    def branch(self) -> str | None:
        branch = self._status[0].get("branch.head")
        return None if branch == "(detached)" else branch

    @property
    def edited(self) -> list[str]:
        """Tracked files that differ from the commit."""
        return self._status[1]

    @property
    def error(self) -> str | None:
        """Why git cannot read the repository that is here."""
        return self._status[2]

    @cached_property
    def files(self) -> list[str]:
        return names(self.git("ls-files", "-z"))

    @cached_property
    def unpushed(self) -> bool:
        """Whether the branch has commits that the remote's branch of its name lacks."""
        ahead = self.branch and self.git("rev-list", "-1", f"origin/{self.branch}..HEAD", "--")
        return bool(ahead)

    @cached_property
    def committed_at(self) -> int:
        """In seconds since 1970; 0 where there is no commit."""
        return int(self.git("log", "-1", "--no-show-signature", "--format=%ct") or 0)

    @cached_property
    def checked_out_at(self) -> int:
        """Since when the commit has been checked out here; 0 where git keeps no log of that."""
        options = "-g", "-50", "--no-show-signature", "--date=unix", "--format=%H %gd"
        moves = re.findall(r"(\w+) .*@\{(\d+)}", self.git("log", *options, "HEAD", "--") or "")
        here = takewhile(lambda move: move[0] == self.commit, moves)
        return min((int(at) for _, at in here), default=0)

    def blobs(self, commit: str | None) -> dict[str, str]:
        """Git's id for the content of each file; empty if the clone lacks that commit."""
        if commit and commit not in self._trees:
            self._trees[commit] = blobs(self.git(*TREE, commit))
        return self._trees.get(commit or "", {})

    def blob(self, commit: str | None, file: str) -> str | None:
        """A container may hold the repository and no git. The file on disk then stands in."""
        if not self.error:
            return self.blobs(commit).get(file)
        if file not in self._hashed:
            self._hashed[file] = _blob_of(self.root / file)
        return self._hashed[file]

    def parents(self, commit: str) -> list[str]:
        """The commit itself names them, also where a shallow clone lacks them."""
        text = self.git("cat-file", "commit", commit) or ""
        return re.findall(r"^parent (\w+)$", text.partition("\n\n")[0], re.MULTILINE)

    def knows(self, revision: str) -> bool:
        target = f"{revision}^{{commit}}"
        return self.git("rev-parse", "-q", "--verify", "--end-of-options", target) is not None

    def changed_since(self, bases: list[str], head: str = "HEAD") -> list[str] | None:
        """Files changed since `head` left the first of `bases` that the clone has history for."""
        for base in bases:
            if (changed := self.git(*DIFF, f"{base}...{head}", "--")) is not None:
                return names(changed)
        return None

    @cached_property
    def _status(self) -> tuple[dict[str, str], list[str], str | None]:
        options = "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uno", "-z"
        try:
            status = self.in_git and self.repository.run("status", *options, "--ignore-submodules")
        except GitError as error:
            return {}, [], str(error)
        headers, edited = {}, []
        for line in names(status or ""):
            if line.startswith("# "):
                name, _, value = line[2:].partition(" ")
                headers[name] = value
            else:
                edited.append(line.split(" ", 10 if line.startswith("u") else 8)[-1])
        return headers, edited, None

    def git(self, *arguments: str, seconds: float = 60) -> str | None:
        try:
            return self.repository.run(*arguments, seconds=seconds) if self.in_git else None
        except GitError:
            return None


def _blob_of(path: Path) -> str | None:
    try:
        content = path.read_bytes() if path.is_file() else None
    except (OSError, ValueError):
        return None
    if content is None:
        return None
    return sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
