"""Run git: for a limited time, with no prompt, and also in a repository of another user's."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

Config = Sequence[tuple[str, str]]

DIFF = "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", "--end-of-options"
TREE = "ls-tree", "-rz", "--end-of-options"

# Git refuses another user's repository because its settings can name programs to run. These, the
# filters, and the flags that our calls give to diff, blame and log, switch all such programs off.
_RUN_NOTHING = [("core.fsmonitor", ""), ("core.hooksPath", os.devnull)]
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}


class GitError(Exception):
    """What git said, in one line."""


class Git:
    def __init__(self, root: Path) -> None:
        self._root = root
        # Whether the repository is another user's, as a container job's workspace often is.
        self.foreign = False
        self._config: Config = ()

    def run(self, *arguments: str, seconds: float = 60) -> str:
        try:
            return self._run(arguments, seconds)
        except GitError as error:
            if self.foreign or "safe.directory" not in str(error):
                raise
        self.foreign, self._config = True, [("safe.directory", self._root.as_posix())]
        filters = {key.rpartition(".")[0] for key, _ in self.own_config("filter.")}
        no_filters = [(f"{f}.{key}", value) for f in filters for key, value in _NO_FILTER.items()]
        self._config = [*self._config, *_RUN_NOTHING, *no_filters]
        return self._run(arguments, seconds)

    def own_config(self, *prefixes: str) -> Config:
        """The repository's settings that begin so, without the user's and the machine's."""
        fields = self.run("config", "--list", "--show-scope", "-z").split("\0")
        return [
            (key, value if given else "true")
            for scope, setting in zip(fields[::2], fields[1::2], strict=False)
            if scope in ("local", "worktree") and setting.startswith(prefixes)
            for key, given, value in [setting.partition("\n")]
        ]

    def _run(self, arguments: Sequence[str], seconds: float) -> str:
        # A partial clone fetches what it lacks, in whatever way its settings say.
        offline = {"GIT_ALLOW_PROTOCOL": "none"} if self.foreign else {}
        return run_git(self._root, arguments, os.environ | offline, self._config, seconds)


def run_git(
    folder: Path,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    config: Config,
    seconds: float,
) -> str:
    """`config` travels in the environment, since it may hold a token."""
    variables = {**variables, "GIT_TERMINAL_PROMPT": "0"}
    try:
        for number, (key, value) in enumerate(config, int(variables.get("GIT_CONFIG_COUNT") or 0)):
            variables[f"GIT_CONFIG_KEY_{number}"] = key
            variables[f"GIT_CONFIG_VALUE_{number}"] = value
            variables["GIT_CONFIG_COUNT"] = str(number + 1)
        # In its own session it has no terminal to prompt on, and is ended with its children.
        process = subprocess.Popen(
            ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise GitError(f"cannot run git: {error}") from error
    with process:
        try:
            output, complaint = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitError("git took too long") from None
        finally:
            if process.returncode is None:
                with suppress(OSError, AttributeError):  # Windows has no process groups
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
    if process.returncode:
        lines = complaint.decode(errors="replace").splitlines()
        said = " ".join(" ".join(line for line in lines if not line.startswith("warning:")).split())
        raise GitError(said or f"git exited {process.returncode}")
    return output.decode(errors="replace")


def names(output: str | None) -> list[str]:
    """The entries of what git prints under -z."""
    return [name for name in (output or "").split("\0") if name]


def blobs(tree: str | None) -> dict[str, str]:
    """Each file's blob id, from what `ls-tree -rz` prints."""
    entries = (entry.partition("\t") for entry in names(tree))
    return {file: about.rpartition(" ")[2] for about, _, file in entries}
