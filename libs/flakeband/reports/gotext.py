"""What a Go test printed, which is all that Go reports of a failure."""

import re

from flakeband.reports.limits import MAX_MESSAGE, MAX_STACK, clip
from flakeband.reports.model import joined

BUILD_FAILED = re.compile(r"\[(?:build|setup) failed\]")
_FRAMING = re.compile(r"^[ \t]*(?:=== [A-Z]+ |--- (?:FAIL|PASS|SKIP): ).*\n?", re.MULTILINE)
_PANIC = re.compile(r"^(?:panic|fatal error): .*", re.MULTILINE)
_LOGGED = re.compile(r"^[ \t]+[\w.-]+\.go:\d+: ", re.MULTILINE)


def panicked(output: str) -> bool:
    return _PANIC.search(output) is not None


def panic_doubt(test: str) -> str:
    return f"{test} panicked, which ends its package before the later tests run"


def logged(output: str) -> bool:
    """Whether the test called `t.Error` or `t.Log`; the output does not tell them apart."""
    return _LOGGED.search(output) is not None


def failure_text(output: str) -> tuple[str | None, str | None]:
    """The message and the stack. The message is a panic, or else the last things logged."""
    text = _FRAMING.sub("", output)
    panic = _PANIC.search(text)
    message = panic[0] if panic else joined(_LOGGED.split(text)[:-4:-1])
    return clip(message, MAX_MESSAGE), clip(text, MAX_STACK)
