"""The values in a failure's message, which its signature masks: the 503 of `assert 503 == 200`."""

import re
from functools import lru_cache

from flakeband.failures.signature import NUMBERS, ZEROS, mask_word, without_ids

MAX_VALUE = 40

_DURATION_UNIT = (
    r"(?:[nuµμm]s|s|m?secs?|(?:milli|micro|nano)?seconds?|millis|mins?|minutes?|hours?)"
)
# What a value looks like when it is plainly a time, an address or an id.
_PLAIN = re.compile(
    rf"(?:[\d.]+[hm])*[\d.,]+{_DURATION_UNIT}"
    r"|.*(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d:\d\d).*"
    r"|1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?"  # an instant, counted from 1970
    r"|0x[0-9a-f]{9,}"
    r"|\d+(?:\.\d+){3}:\d+"
    r"|(?!0x)(?=.*\d)(?=.*[a-z])[a-z\d]{7,}"
    r"|gw\d+",
    re.IGNORECASE,
)
# What stands before one: a word such as port, or a host or a file before its colon.
_BEFORE_PLAIN = re.compile(
    r"(?:(?<![a-z])(?:port|p?id|tid|process|goroutine|thread|worker|gw|line|address"
    r"|elapsed|took|duration|timeout)['\"]?[ =:#-]{0,3}"
    r"|(?:localhost|\]|[a-z]\.[a-z]+):|(?:#|localhost)', |@)$",
    re.IGNORECASE,
)
# A word that has a digit, or could be a number in hexadecimal; or what is masked already.
_MASKABLE = re.compile(
    r"#|(?<![A-Za-z0-9])(?:[A-Za-z]*[0-9][A-Za-z0-9]*|[A-Fa-f]{6,}(?![A-Za-z0-9]))"
)
_AFTER_PLAIN = re.compile(rf" ?{_DURATION_UNIT}\b")


def values_in(line: str) -> list[str]:
    """One for each place that the signature masks; empty where the value says nothing."""
    if (places := _places_if_all_plain(line.translate(ZEROS))) is not None:
        return [""] * places
    return _values(line)


@lru_cache(maxsize=4096)  # what makes a value plain is mostly the words around it
def _places_if_all_plain(line: str) -> int | None:
    values = _values(line)
    return None if any(values) else len(values)


def _values(line: str) -> list[str]:
    hidden: list[str] = []

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        masked = word if word == "#" else mask_word(word)
        if "#" in masked:
            before, _, after = masked.partition("#")
            hidden.append("" if word == "#" else word.removeprefix(before).removesuffix(after))
        return masked

    masked = _MASKABLE.sub(hide, without_ids(line))
    words, values = iter(hidden), []
    for match in NUMBERS.finditer(masked):
        value = re.sub("#", lambda _: next(words), match[0])
        before, after = masked[: match.start()][-24:], masked[match.end() :]
        values.append("" if _says_nothing(value, before, after) else value[:MAX_VALUE])
    return values


def _says_nothing(value: str, before: str, after: str) -> bool:
    """It is plainly a time, an id, a port or an address."""
    return bool(
        not any(map(str.isalnum, value))
        or _AFTER_PLAIN.match(after)
        or _PLAIN.fullmatch(value)
        or _BEFORE_PLAIN.search(before)
        or (value.startswith("0x") and before.endswith(" at "))
    )
