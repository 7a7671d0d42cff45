"""A failure's signature: equal across reruns, different for a different failure.

Any change to what is hashed changes stored signatures, so it needs a new `VERSION`.
"""

import re
from functools import lru_cache
from hashlib import blake2b

from flakeband.events.terms import UNKNOWN_SIGNATURE
from flakeband.failures.frames import STACKS_KEPT, frames, is_frame
from flakeband.failures.output import MARK, split_output, telling_lines

VERSION = "v1"
MESSAGE_LINES = 4
LINE_LENGTH = 400

ZEROS = str.maketrans("123456789", "0" * 9)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_EXCEPTION = re.compile(r"(?:E +)?((?:[\w$]+\.)*[\w$]*(?:Error|Exception|Failure|Timeout))(?::|$)")
# These two begin with the line break before them, which is many times quicker to find than `^`.
_CAUSE = re.compile(r"\n[ \t]*(?:Caused by|\[cause\]|cause): +(\S.*)")
_STATEMENT = re.compile(r"\n[ \t]*>[ \t]+(?:\d+ \|)?(.+)")
# Where a message stops describing the failure, and goes on with logs or source.
_END_OF_MESSAGE = re.compile(r"Call log:|goroutine \d+|-+ ?Captured|>? ?\d+ \||\+ +(where|and) ")
_BANNER = re.compile(r"=== (RUN|PAUSE|CONT|NAME)|--- FAIL|Traceback \(most recent|[-_= ]+$")
_PATH_PART = r"[^\s'\"/\\:,)]+"
_MACHINE_PATH = re.compile(
    r"(?<![\w.])(?:(?:/private)?/(?:tmp|var|home|Users|builds?|workspace|root|run|mnt|__w)"
    rf"|[A-Za-z]:)(?:[/\\]+{_PATH_PART})+"
)
_CALENDAR = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:\d+ )?"
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* +\d+|(?<=\d) ?[AP]M\b"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NAMED_ID = re.compile(r"(?i)(?<![a-z])((?:id|uuid|nonce|token|seed)['\"]?[=:] ?['\"]?)[\w-]{6,}")
_WORD = re.compile(r"[A-Za-z0-9]+")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_NUMBERED_NAME = re.compile(r"([A-Z]*[a-z]*(?:[A-Z][a-z]{2,})*[A-Z]?)\d+((?:[A-Z][a-z]{2,})*)")
NUMBERS = re.compile(r"[-+]?#(?:-[b-df-hj-np-tv-z]{5}\b|(?:[-+.,:/_ ]{1,2}|e[-+])#)*")


def signature(message: str | None, stack: str | None) -> str:
    message = split_output(message or "")[0]
    # pytest names the exception of a plain assert in only some of its styles.
    described = re.sub("^AssertionError: (?=assert )", "", error_text(message, stack))
    place = failing_place(stack or message or "")
    if not described and not place:
        return UNKNOWN_SIGNATURE
    digest = blake2b(f"{described}\0{place}".encode(errors="replace"), digest_size=8)
    return f"{VERSION}-{digest.hexdigest()}"


def summary(message: str | None, stack: str | None) -> str:
    """One line by which a person knows the signature."""
    return " ".join(map(mask, _shown_lines(message, stack)))[:160]


def headline(message: str | None, stack: str | None) -> str:
    """The same for one failure, with nothing masked."""
    return " ".join(_shown_lines(message, stack))[:200]


def _shown_lines(message: str | None, stack: str | None) -> list[str]:
    own, output = split_output(message or "")
    return telling_lines(output)[:MESSAGE_LINES] or error_lines(own, stack)


@lru_cache(maxsize=STACKS_KEPT)  # the signature, the reason and the incident each ask
def error_text(message: str | None, stack: str | None) -> str:
    """The exception's type and the start of its message, with the volatile parts masked."""
    return "\n".join(mask(line) for line in error_lines(message, stack))


@lru_cache(maxsize=STACKS_KEPT)  # the signature, the detail and the summary each ask
def error_lines(message: str | None, stack: str | None) -> list[str]:
    stack = _COLOUR.sub("", stack or "")
    lines = _message_lines(_COLOUR.sub("", (message or "").replace(MARK, ""))) or _message_lines(
        stack
    )
    if lines and stack and not _EXCEPTION.match(lines[0]):
        named = _EXCEPTION.match(next(iter(_message_lines(stack)), ""))
        lines[0] = f"{named[1]}: {lines[0]}" if named and named[1] not in lines[0] else lines[0]
    # A wrapper such as "fetch failed" says the same whatever went wrong inside it.
    if "ause" in stack and (causes := _CAUSE.findall(f"\n{stack}")):
        root = causes[-1].strip()[:LINE_LENGTH]
        if not (lines and (root in lines[0] or lines[0][:20] in root.partition(": ")[2])):
            lines.append(f"caused by {root}")
    return lines


def failing_place(stack: str) -> str:
    """The project's own function that failed, and the statement where the stack shows it.

    With numbers masked, two assertions of one function often differ in nothing but their source.
    """
    stack = _COLOUR.sub("", stack)
    if not (own := next((frame for frame in frames(stack) if not frame.foreign), None)):
        return ""
    function = re.sub(r"\d+", "#", own.function) or own.file_name
    statements = [own.statement] if own.statement else _STATEMENT.findall(f"\n{stack}")
    return f"{function} {mask(statements[-1][:LINE_LENGTH])}" if statements else function


def mask(line: str) -> str:
    return _masked(line.translate(ZEROS))


@lru_cache(maxsize=4096)  # no digit survives, so lines that differ in nothing else are one entry
def _masked(line: str) -> str:
    line = _WORD.sub(lambda word: mask_word(word[0]), without_ids(line))
    return " ".join(NUMBERS.sub("#", line).split())


def without_ids(line: str) -> str:
    """Masks a machine's folders, dates in words, UUIDs, and what is called an id."""
    line = _MACHINE_PATH.sub(_file_name, line)
    return _NAMED_ID.sub(r"\1#", _UUID.sub("#", _CALENDAR.sub("#", line)))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def _message_lines(text: str) -> list[str]:
    lines = text.splitlines()
    if marked := [line[1:] for line in lines if line.startswith("E  ")]:
        lines = marked
    elif "Traceback (most recent call last)" in text:
        last_frame = max(
            (i for i, line in enumerate(lines) if line.startswith("  File ")), default=0
        )
        lines = [line for line in lines[last_frame:] if not line.startswith(" ")]
    kept: list[str] = []
    for whole in lines:
        line = whole.strip()[:LINE_LENGTH]
        if not line or _BANNER.match(line):
            continue
        if is_frame(whole) or (kept and _END_OF_MESSAGE.match(line)):
            break
        kept.append(line)
        if len(kept) == MESSAGE_LINES:
            break
    return kept


def _file_name(path: re.Match[str]) -> str:
    """Folders differ from machine to machine and run to run; a made-up file name does too."""
    *folders, name = re.split(r"[/\\]+", path[0])
    temporary = bool({"tmp", "Temp", "T"} & set(folders))
    made_up = name.startswith(("tmp", ".tmp")) or (temporary and "." not in name)
    return "…/#" if made_up else f"…/{name}"


def mask_word(word: str) -> str:
    if _HEX.fullmatch(word) and (len(word) >= 6 or not word.isalpha()):
        return "#"
    if word.isalpha():
        return word
    name = _NUMBERED_NAME.fullmatch(word)
    return f"{name[1]}#{name[2]}" if name else "#"
