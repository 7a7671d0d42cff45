"""What git says about the working directory. Outside git, or without it, it says nothing."""

import os
import subprocess
from functools import cached_property
from pathlib import Path


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        top = next((f for f in (folder, *folder.parents) if os.path.lexists(f / ".git")), None)
        self.in_git = top is not None
        self.root = top or folder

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

    @cached_property
    def files(self) -> list[str]:
        return _names(self.git("ls-files", "-z"))

    def knows(self, revision: str) -> bool:
        target = f"{revision}^{{commit}}"
        return self.git("rev-parse", "-q", "--verify", "--end-of-options", target) is not None

    def changed_since(self, bases: list[str]) -> list[str] | None:
        """Files changed since the checkout left the first of `bases` that it has history for."""
        for base in bases:
            options = "--name-only", "--no-renames", "-z", "--end-of-options"
            if (names := self.git("diff", *options, f"{base}...HEAD", "--")) is not None:
                return _names(names)
        return None

    @cached_property
    def _status(self) -> tuple[dict[str, str], list[str]]:
        options = "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uno", "-z"
        headers, edited = {}, []
        for line in _names(self.git("status", *options, "--ignore-submodules")):
            if line.startswith("# "):
                name, _, value = line[2:].partition(" ")
                headers[name] = value
            else:
                edited.append(line.split(" ", 10 if line.startswith("u") else 8)[-1])
        return headers, edited

    def git(self, *arguments: str, seconds: float = 60) -> str | None:
        if not self.in_git:
            return None
        options = "--no-optional-locks", "--literal-pathspecs", "-C", str(self.root)
        command = ["git", *options, *arguments]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True
            )
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        return done.stdout.decode(errors="replace")


def _names(output: str | None) -> list[str]:
    return [name for name in (output or "").split("\0") if name]
