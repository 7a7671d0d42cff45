"""Run the user's test command, and know which reports it wrote."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from types import FrameType
from typing import IO, Any, NamedTuple

from flakeband.reports.finding import matching_files

_PASSED_ON = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
]
# A daemon that the command started may hold its output open.
_LINGER_SECONDS = 10
_CLEAN_UP_SECONDS = 3
FileVersion = tuple[int, int, int]


class Ending(NamedTuple):
    # As a shell gives it.
    code: int
    # The signal that told us to stop, if one did.
    stop: int | None
    matches: list[str]
    timed_out: bool = False


def file_versions(patterns: Sequence[str | Path]) -> dict[Path, FileVersion]:
    """A file whose version stays the same has not been written to, whatever the clock says."""
    versions = {}
    for pattern in patterns:
        for file in matching_files(pattern):
            with suppress(OSError):
                status = file.stat()
                versions[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return versions


def run_command(
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    keep_stdout: bool = False,
    look_for: re.Pattern[bytes] | None = None,
    show: Callable[[bytes], bytes] | None = None,
) -> Ending:
    """With `keep_stdout`, the command's output goes to standard error.

    That output passes through this process only with `look_for`, or with `show`, which is given
    each line of standard output and returns what to print in its place.
    """
    # At a terminal the command stays in our group, to read from it and get Ctrl-C by itself.
    # Elsewhere it gets a group of its own, so that a signal also reaches what a wrapper started.
    own_group = os.name == "posix" and not _in_foreground()
    matches: list[str] = []
    out = 2 if keep_stdout else 1
    stdout = subprocess.PIPE if look_for or show else out
    stderr = subprocess.PIPE if look_for else None
    with _started(command, variables, own_group, stdout=stdout, stderr=stderr) as (child, stops):
        relays = [
            Thread(target=_relay, args=(pipe, target, look_for, matches, shown), daemon=True)
            for pipe, target, shown in ((child.stdout, out, show), (child.stderr, 2, None))
            if pipe
        ]
        for relay in relays:
            relay.start()
        code = child.wait()
        for relay in relays:
            relay.join(_LINGER_SECONDS)
        if any(relay.is_alive() for relay in relays):
            matches = []  # half of the output could miss a crash
    return Ending(_as_a_shell_gives(code), next(iter(stops), None), matches)


def run_quietly(
    command: Sequence[str], variables: Mapping[str, str], log: Path, seconds: float | None
) -> Ending:
    """All output goes to `log`. After `seconds`, it and all that it started are ended."""
    own_group, timed_out = os.name == "posix", False
    with (
        log.open("ab") as file,
        _started(
            command, variables, own_group, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        ) as (child, stops),
    ):
        try:
            child.wait(seconds)
        except subprocess.TimeoutExpired:
            timed_out = True
            _end(child, own_group)
    return Ending(_as_a_shell_gives(child.wait()), next(iter(stops), None), [], timed_out)


def _end(child: subprocess.Popen[bytes], own_group: bool) -> None:
    """Interrupt it first, so that its fixtures can put away what they set up."""
    if not own_group:
        child.kill()
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_CLEAN_UP_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def _started(
    command: Sequence[str], variables: Mapping[str, str], own_group: bool, **streams: Any
) -> Iterator[tuple[subprocess.Popen[bytes], list[int]]]:
    """The process, to which our signals are passed on, and those of them that mean "stop"."""
    stops: list[int] = []
    early: list[int] = []
    child: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _frame: FrameType | None = None) -> None:
        if "USR" not in signal.Signals(number).name:
            stops.append(number)
        with suppress(ProcessLookupError, PermissionError):
            if not child:
                early.append(number)
            elif own_group:
                os.killpg(child.pid, number)
            elif number != signal.SIGINT:
                child.send_signal(number)

    earlier = {
        number: signal.signal(number, pass_on)
        for number in _PASSED_ON
        if number != getattr(signal, "SIGHUP", None) or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        child = subprocess.Popen(
            # Windows finds `npm.cmd` for `npm` only if it is looked up first.
            [shutil.which(command[0]) or command[0], *command[1:]],
            env={**os.environ, **variables},
            process_group=0 if own_group else None,
            preexec_fn=_die_with_parent() if sys.platform == "linux" else None,
            **streams,
        )
        if early:
            pass_on(early[0])
        yield child, stops
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _as_a_shell_gives(code: int) -> int:
    return 128 - code if code < 0 else code


def _relay(
    pipe: IO[bytes],
    target: int,
    pattern: re.Pattern[bytes] | None,
    matches: list[str],
    show: Callable[[bytes], bytes] | None,
) -> None:
    seen = b""
    chunks = map(show, pipe) if show else iter(lambda: os.read(pipe.fileno(), 2**16), b"")
    with pipe, os.fdopen(target, "wb", closefd=False) as out:
        for chunk in chunks:
            out.write(chunk)
            out.flush()
            if pattern:
                seen = seen[-200:] + chunk
                matches += {match.decode() for match in pattern.findall(seen)}.difference(matches)


def _in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _die_with_parent() -> Callable[[], object]:
    """SIGKILL cannot be passed on, so Linux is asked to end the command when we are gone."""
    import ctypes

    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    return lambda: prctl(set_parent_death_signal, signal.SIGKILL)
