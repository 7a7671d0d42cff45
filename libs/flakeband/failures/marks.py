"""What shows for certain that two failures have one cause, or that they have two."""

import re
from collections.abc import Sequence

from flakeband.failures.frames import Frame
from flakeband.failures.signature import failing_place
from flakeband.failures.symptoms import Symptom, place

# A system hands out ports from here at random, so they name no service.
FIRST_RANDOM_PORT = 32_768

_SOURCE_LINE = re.compile(r"\.(?:py|go|[cm]?[jt]sx?|java|kt|rb|rs|cs|c|cc|cpp|h):\d+")
_PORT = re.compile(r"(?i)(?:\bport\W{0,3}|(?:[a-z\]]|[a-z.]\d{1,3}):|', )(\d{2,5})\b")
_STATUS = re.compile(
    r"(?i)(?:\bHTTP(?:/[\d.]+| ?(?:Status)?Error)?|\bstatus(?:.?code)?(?: of)?)\W{1,3}([45]\d\d)\b"
    r"|\b([45]\d\d)\W{1,2}(?:Client|Server|Bad|Unauthorized|Forbidden|Not Found|Internal|Service)"
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SUCCESSES = {"200", "201", "202", "204"}
# Unrelated tests all compare small numbers, None and True.
_RARE_VALUE = re.compile(r"[1-9]\d\d|\d\.\d\d|'[^']{3,}'|\"[^\"]{3,}\"")
_STRING = re.compile(r"'[^']*'|\"[^\"]*\"")
_CALL = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*)\(")
# Where no stack shows the statement, the message may: pytest's `where`, or Go's `f(x) = y, want z`.
_QUOTED_CALL = re.compile(r"(?:\bassert|\bwhere .* =) ([a-z_]\w*\(.*)|\b([\w.]+\(.*\)) = ")
_ARGUMENTS = re.compile(r"\([^()]*\)")
_COMPARED_NAME = re.compile(r"(?:assert |assert\w+\(|expect\()(\w+)(?: [=!]=|[,)])")
# Calls that only check or convert what the code under test returned.
_WRAPPER = re.compile(
    r"(?i)(?:\w+\.)*(?:assert\w*|expect|raises|approx|fail|equal|\w+Equal|allclose|isclose)"
    r"|len|str|int|float|bool|list|set|dict|tuple|sorted|sum|min|max|abs|round|all|any|repr|type"
    r"|isinstance|hasattr|getattr|next|not|json\.\w+|assert\.\w+"
)


def marks(failure: Symptom) -> list[str]:
    """What, besides a signature, failures share only if they have one cause."""
    if not failure.error:
        return []
    if failure.reason == "ASSERTION":
        return [] if failure.product_frames else _assertion_marks(failure)
    found = []
    # An outage, or a broken interface, surfaces at another place in each test.
    if failure.reason != "CRASH" or (not failure.product_frames and " " in failure.error):
        found.append(f"error {failure.error}")
    # Several frames, since the innermost may only be where all such exceptions are made.
    if site := steps(failure.product_frames[:3]):
        found.append(f"site {failure.error.partition(':')[0]} {site}")
    return found


def target(failure: Symptom) -> str:
    """The port or the HTTP status in the error, which a signature masks like any number."""
    text = _SOURCE_LINE.sub("", failure.real_error)
    if status := _STATUS.search(text):
        return f"HTTP {status[1] or status[2]}"
    if failure.reason == "ASSERTION":
        numbers = sorted(_NUMBER.findall(text))
        is_status = len(numbers) == 2 and re.fullmatch(r"[45][0-2]\d", numbers[1])
        return f"HTTP {numbers[1]}" if is_status and numbers[0] in _SUCCESSES else ""
    if failure.reason in ("ENV_ERR", "TIMEOUT") or "connect" in text.lower():
        port = _PORT.search(text)
        return f"port {port[1]}" if port and int(port[1]) < FIRST_RANDOM_PORT else ""
    return ""


def steps(frames: Sequence[Frame]) -> list[str]:
    return [f"{frame.function} {place(frame)}" for frame in frames]


def _assertion_marks(failure: Symptom) -> list[str]:
    """The code under test has returned by then, so the stack names only the test."""
    said = failure.real_error.removeprefix("AssertionError: ")
    found = []
    if status := target(failure):
        found.append(f"answer {status}")
    elif _RARE_VALUE.search(_SOURCE_LINE.sub("", said)):
        found.append(f"values {said}")
    if call := _checked_call(failure):
        found.append(f"result of {call}")
    return found


def _checked_call(failure: Symptom) -> str:
    """`money()` of `assert money(3) == '3.00'`, or `cart.total().cents`."""
    statement = failing_place(failure.stack).partition(" ")[2]
    if not statement and (quoted := _QUOTED_CALL.search(failure.message)):
        statement = quoted[1] or quoted[2]
    if name := _COMPARED_NAME.search(statement):
        statement = "".join(re.findall(rf"\b{name[1]} = (.*)", failure.stack)[-1:])
    # What is expected stands on the right, and may be made by a call too.
    statement = re.split(r" [=!]= | is | in |\)\.(?:not|to)", statement)[0]
    calls = _CALL.finditer(_STRING.sub(lambda text: " " * len(text[0]), statement))
    call = next((call for call in calls if not _WRAPPER.fullmatch(call[1])), None)
    if call is None:
        return ""
    rest, found = statement[call.start() :], 1
    while found:
        rest, found = _ARGUMENTS.subn("\0", rest)
    return re.split(r"[ ,)]", rest)[0].replace("\0", "()")
