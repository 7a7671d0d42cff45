"""The frames of a stack trace, whichever language wrote it."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

MAX_LINES = 400
MAX_LINE = 400


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    # Part of a test framework, a language's runtime or an installed package.
    foreign: bool
    # The first line of the source that it was running. Only Python's stacks show that.
    statement: str = ""
    # How often the same statement stands above it in the function, where the stack shows that.
    repeat: int = 0

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]


_PYTHON = re.compile(r'\s*File "(?P<file>[^"]+)", line (?P<line>\d+), in (?P<function>\S+)')
_PYTEST = re.compile(r"(?P<file>\S+\.py):(?P<line>\d+):(?: in (?P<function>\S+)| \w*|)\s*$")
_INNERMOST_FIRST = [
    re.compile(pattern)
    for pattern in (
        # .NET
        r"\s*at (?P<function>[^\s(]+)\(.*\) in (?P<file>.+):line (?P<line>\d+)",
        # JVM, and .NET without symbols
        r"\s*at (?:\S+/)?(?P<function>[^\s(/]+)\((?P<file>[^:)]*)(?::(?P<line>\d+))?\)",
        # V8, Vitest
        r"\s*(?:at|❯) (?:async |new )?(?:(?P<function>[^\s(]+)(?: \[as \w+\])? \(?)?"
        r"(?P<file>[^\s()]+?):(?P<line>\d+):\d+\)?\s*$",
        # Ruby
        r"\s*(?:# |from )?(?P<file>\S+\.rb):(?P<line>\d+):in [`'](?P<function>[^']+)'",
        # gdb, sanitizers
        r"\s*#\d+ +(?:0x[0-9a-f]+ in )?(?P<function>[^\s(]+).* (?P<file>\S+?):(?P<line>\d+)",
        # Go's t.Error, and write
        r"\s*(?:Error Trace:\s*)?(?P<file>\S+\.go):(?P<line>\d+)(?::|$)",
    )
]
_GO_PANIC = re.compile(r"\s+(?P<file>\S+\.go):(?P<line>\d+)(?: \+0x[0-9a-f]+)?\s*$")
_GO_CALL = re.compile(r"(?P<function>\S+)\(.*\)\s*$")
_GOROUTINE = re.compile(r"^goroutine \d+ ", re.MULTILINE)
_PYTHON_DEF = re.compile(r"\s*(?:async )?def (\w+)")
_FOREIGN_FUNCTION = re.compile(
    r"(java|javax|jdk|sun|com\.sun|kotlin|scala|junit|runtime|testing|reflect|System|Microsoft"
    r"|Xunit|NUnit|org\.(junit|testng|hamcrest|assertj|opentest4j|mockito|gradle|awaitility"
    r"|apache\.maven\.surefire|apache\.tools\.ant))\.|panic$"
)
_FOREIGN_FILE = re.compile(
    r"site-packages|dist-packages|node_modules|^node:|^internal/|^<|/lib/python\d|/pkg/mod/|/gems/"
)


@lru_cache(maxsize=32)  # the signature, the detail and the source's hash each ask
def frames(stack: str) -> list[Frame]:
    """Innermost first."""
    lines = stack.splitlines()
    if len(lines) > MAX_LINES:  # Python's innermost frames stand last, everyone else's first
        lines = lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]
    inward: list[Frame] = []
    outward: list[Frame] = []
    shown_function = marked = previous = ""
    source: list[str] = []
    repeat = 0
    for whole, following in pairwise([*lines, ""]):
        line = whole[:MAX_LINE]
        if definition := _PYTHON_DEF.match(line):
            shown_function = shown_function or definition[1]
        elif line.startswith(">   "):
            marked = line[1:]
            repeat = source.count(marked.strip())
        elif match := _PYTHON.match(line) or _PYTEST.match(line):
            # pytest's long style shows the source above the place, and the others below it.
            below = following[:MAX_LINE] if following.startswith("    ") else ""
            statement = below if match["function"] else marked
            inward.append(_frame(match, shown_function, statement.strip(), repeat))
            shown_function = marked = ""
            source, repeat = [], 0
        elif (match := _GO_PANIC.match(line)) and (call := _GO_CALL.match(previous)):
            outward.append(_frame(match, call["function"]))
        elif match := next(filter(None, (p.match(line) for p in _INNERMOST_FIRST)), None):
            outward.append(_frame(match, ""))
        elif shown_function:
            source.append(line.strip())
        previous = line
    return inward[::-1] + outward


def own_frames(stack: str) -> list[Frame]:
    """The path through the project's own code. A frame counts once, however deep it recurses."""
    failing_goroutine = "".join(_GOROUTINE.split(stack, maxsplit=2)[:2])
    return list(dict.fromkeys(frame for frame in frames(failing_goroutine) if not frame.foreign))


def is_frame(line: str) -> bool:
    """Whether the line names a place and says nothing else."""
    line = line[:MAX_LINE]
    return any(p.match(line) for p in (_PYTHON, _PYTEST, _GO_PANIC, *_INNERMOST_FIRST[:-1]))


def _frame(match: re.Match[str], function: str, statement: str = "", repeat: int = 0) -> Frame:
    function = match.groupdict().get("function") or function
    file = match["file"].replace("\\", "/")
    foreign = bool(_FOREIGN_FUNCTION.match(function) or _FOREIGN_FILE.search(file))
    return Frame(function, file, int(match["line"] or 0), foreign, statement, repeat)
