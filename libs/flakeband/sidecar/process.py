"""Run the user's test command, and know which reports it wrote."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from types import FrameType
from typing import IO, NamedTuple

from flakeband.reports.finding import matching_files

_PASSED_ON = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
]
# A daemon that the command started may hold its output open.
_LINGER_SECONDS = 10
FileVersion = tuple[int, int, int]


class Ending(NamedTuple):
    # As a shell gives it.
    code: int
    # The signal that told us to stop, if one did.
    stop: int | None
    matches: list[str]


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
) -> Ending:
    """With `keep_stdout`, the command's output goes to standard error.

    Only with `look_for` does that output pass through this process.
    """
    # At a terminal the command stays in our group, to read from it and get Ctrl-C by itself.
    # Elsewhere it gets a group of its own, so that a signal also reaches what a wrapper started.
    own_group = os.name == "posix" and not _in_foreground()
    received: list[int] = []
    matches: list[str] = []
    out = 2 if keep_stdout else 1
    child: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _frame: FrameType | None = None) -> None:
        received.append(number)
        with suppress(ProcessLookupError, PermissionError):
            if child and own_group:
                os.killpg(child.pid, number)
            elif child and number != signal.SIGINT:
                child.send_signal(number)

    earlier = {
        number: signal.signal(number, pass_on)
        for number in _PASSED_ON
        if number != getattr(signal, "SIGHUP", None) or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        child = subprocess.Popen(
            command,
            env={**os.environ, **variables},
            stdout=subprocess.PIPE if look_for else out,
            stderr=subprocess.PIPE if look_for else None,
            process_group=0 if own_group else None,
            preexec_fn=_die_with_parent() if sys.platform == "linux" else None,
        )
        if received:
            pass_on(received[0])
        relays = [
            Thread(target=_relay, args=(pipe, target, look_for, matches), daemon=True)
            for pipe, target in ((child.stdout, out), (child.stderr, 2))
            if pipe
        ]
        for relay in relays:
            relay.start()
        code = child.wait()
        for relay in relays:
            relay.join(_LINGER_SECONDS)
        if any(relay.is_alive() for relay in relays):
            matches = []  # half of the output could miss a crash
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    stops = [number for number in received if "USR" not in signal.Signals(number).name]
    return Ending(128 - code if code < 0 else code, next(iter(stops), None), matches)


def _relay(pipe: IO[bytes], target: int, pattern: re.Pattern[bytes], matches: list[str]) -> None:
    seen = b""
    with pipe, os.fdopen(target, "wb", closefd=False) as out:
        while chunk := os.read(pipe.fileno(), 2**16):
            out.write(chunk)
            out.flush()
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
