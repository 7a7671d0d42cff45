"""Fetch what a shallow clone lacks into a scratch repository, so that the clone stays as it is."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from flakeband.sidecar.context.checkout import Checkout
from flakeband.sidecar.context.git import DIFF, TREE, GitError, blobs, names, run_git

FETCH_SECONDS = 20.0
# How far back the commit at which a branch left its base is looked for.
_DEPTH = 200
# In a git hook these point at the user's repository.
_OF_THE_CLONE = {
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE", "GIT_NAMESPACE",
}  # fmt: skip
_NO_DIALOGS = {"GIT_ASKPASS": "", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}


class Remote:
    """Its methods raise GitError, and share FETCH_SECONDS. No file's content is asked for."""

    def __init__(self, checkout: Checkout, scratch: str, *, in_ci: bool) -> None:
        self._root, self._scratch = checkout.root, scratch
        self._deadline = time.monotonic() + FETCH_SECONDS
        clone = checkout.repository
        if not (remotes := clone.run("remote").split()):
            raise GitError("the clone has no remote")
        url = clone.run("remote", "get-url", "--", "origin" if "origin" in remotes else remotes[0])
        login = clone.own_config("http.", "credential.", "core.sshcommand")
        if clone.foreign:  # the others can name a program to run or a file to write
            login = [(key, value) for key, value in login if key.endswith(".extraheader")]
        self._config = [("remote.origin.url", url.strip()), ("maintenance.auto", "false"), *login]
        self._variables = {n: v for n, v in os.environ.items() if n not in _OF_THE_CLONE}
        # In CI nobody is there to ask, so a program that answers for a login is a script.
        self._variables |= {} if in_ci else _NO_DIALOGS
        self._hashing = ["--object-format=sha256"] if len(checkout.commit or "") == 64 else []
        self._fetches = 0

    def blobs(self, revision: str) -> dict[str, str]:
        self._fetch(1, f"+{revision}:refs/base")
        return blobs(self._git(*TREE, "refs/base"))

    def changed_since(self, base: str, head: str) -> list[str]:
        self._fetch(_DEPTH, f"+{base}:refs/base", f"+{head}:refs/change")
        return names(self._git(*DIFF, "refs/base...refs/change", "--"))

    def _fetch(self, depth: int, *refspecs: str) -> None:
        # Each into a new repository: git does not always deepen a commit that it already has.
        self._fetches += 1
        self._git("init", "--quiet", "--bare", "--template=", *self._hashing)
        options = "--quiet", "--no-tags", "--no-recurse-submodules", "--filter=blob:none"
        self._git("fetch", *options, f"--depth={depth}", "origin", *refspecs)

    def _git(self, *arguments: str) -> str:
        command = [f"--git-dir={self._scratch}/{self._fetches}", *arguments]
        left = self._deadline - time.monotonic()
        return run_git(self._root, command, self._variables, self._config, left)


@contextmanager
def remote_of(checkout: Checkout, *, in_ci: bool) -> Iterator[Remote]:
    try:
        scratch = TemporaryDirectory(prefix="flakeband-", ignore_cleanup_errors=True)
    except OSError as error:
        raise GitError(f"there is no folder to fetch into: {error}") from error
    with scratch as folder:
        yield Remote(checkout, folder, in_ci=in_ci)
