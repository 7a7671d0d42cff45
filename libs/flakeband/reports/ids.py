"""From a test's name to its id. pytest's probe takes a copy: standard library only, Python 3.9."""

import re
from hashlib import sha256

MAX_ID = 1_000
# Java's `Foo@6e576b5a` and `$$Lambda/0x00007f…`, and Python's `<Foo object at 0x7f…>`.
_ADDRESS = re.compile(
    r"(?<=[\w;\]$]@)(?=[a-f]*\d|[a-f]{7})[0-9a-f]{5,8}\b(?![.-]\w)"
    r"|(?<= at )0x[0-9a-fA-F]{6,16}\b|(?<=\$\$Lambda)(?:\$\d+)?/(?:0x)?[0-9a-f]+"
)


def pytest_id(nodeid: str, junit_prefix: str = "") -> str:
    """The id that pytest's own JUnit file gives this test."""
    path, bracket, parameters = nodeid.partition("[")
    file, *names = path.split("::")
    *group, name = file.removesuffix(".py").replace("/", "."), *names
    if junit_prefix:
        group.insert(0, junit_prefix)
    return f"{'.'.join(group)}{'::' if group else ''}{name}{bracket}{parameters}"


def stable_id(name: str) -> str:
    """The name without addresses, which differ in each run, and fit to print."""
    if "@" in name or "0x" in name or "$$" in name:
        name = _ADDRESS.sub("…", name)
    return name if 0 < len(name) <= MAX_ID and name.isprintable() else printable(name)


def printable(name: str) -> str:
    # The escapes are those of pytest's JUnit file.
    kept = "".join(
        " " if c.isspace() else c if c.isprintable() else f"#x{ord(c):02X}"
        for c in name[: MAX_ID + 1]
    )
    if len(kept) > MAX_ID:
        return f"{kept[: MAX_ID - 20]}… {sha256(name.encode(errors='replace')).hexdigest()[:12]}"
    return kept.strip() or "(unnamed)"
