"""Take a `go test` or gotestsum command apart, and name tests the way `-run` wants them."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from flakeband.runners.driver import position

_WITHOUT_VALUE = frozenset(
    [
        "a",
        "n",
        "x",
        "v",
        "c",
        "i",
        "race",
        "msan",
        "asan",
        "work",
        "json",
        "short",
        "cover",
        "failfast",
        "fullpath",
        "benchmem",
        "trimpath",
        "linkshared",
        "modcacherw",
        "buildvcs",
        "artifacts",
    ]
)
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")


class GoCommand(Struct):
    # Up to and including `go test`.
    start: list[str]
    # Each flag's name, and the words that give it.
    flags: list[tuple[str, list[str]]] = []
    packages: list[str] = []
    # From `-args` on.
    rest: list[str] = []

    def value(self, name: str) -> str | None:
        given = [words for flag, words in self.flags if flag == name]
        return (given[-1][1:] or [given[-1][0].partition("=")[2]])[0] if given else None


def parse(command: Sequence[str]) -> GoCommand | None:
    words = list(command)
    if (place := position(words, "gotestsum")) is not None:
        if "--raw-command" in words:
            return None
        own, arguments = words[place:], []
        if "--" in own:
            own, arguments = own[: own.index("--")], own[own.index("--") + 1 :]
        before = words[:place]
        before = before[:-2] if before[-2:] in (["go", "tool"], ["go", "run"]) else before
        parsed = _arguments([*before, "go", "test"], arguments)
        listed = (option_value(own, "--packages") or "").split()
        parsed.packages += listed or ([] if arguments else ["./..."])
        return parsed
    place = position(words, "go")
    if place is None or "test" not in words[place + 1 : place + 4]:
        return None
    end = words.index("test", place) + 1
    return _arguments(words[:end], words[end:])


def option_value(words: Sequence[str], option: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        if word.partition("=")[0] == option:
            return word.partition("=")[2] or following
    return None


def run_pattern(names: Iterable[str], users_own: str | None = None) -> str:
    """Go matches each level of a name apart, and anywhere in it unless anchored.

    Below a chosen test, the user's own pattern still says which subtests run.
    """
    deeper = users_own.split("/") if users_own and "|" not in users_own else []
    patterns = []
    for name in dict.fromkeys(names):
        levels = ["^" + _SPECIAL.sub(r"\\\g<0>", level) + "$" for level in name.split("/")]
        patterns.append("/".join([*levels, *deeper[len(levels) :]]))
    return "|".join(patterns)


def _arguments(start: list[str], words: list[str]) -> GoCommand:
    parsed, index = GoCommand(start), 0
    while index < len(words):
        word = words[index]
        name = word.lstrip("-").partition("=")[0].removeprefix("test.")
        if word in ("-args", "--args", "--"):
            parsed.rest = words[index:]
            break
        following = words[index + 1] if index + 1 < len(words) else "-"
        takes_next = "=" not in word and name not in _WITHOUT_VALUE
        size = 2 if word.startswith("-") and takes_next and not _is_flag(name, following) else 1
        if word.startswith("-"):
            parsed.flags.append((name, words[index : index + size]))
        else:
            parsed.packages.append(word)
        index += size
    return parsed


def _is_flag(after: str, word: str) -> bool:
    """A test's own flag may take no value; `-ldflags -s` does."""
    return word.startswith("-") and not after.endswith("flags")
