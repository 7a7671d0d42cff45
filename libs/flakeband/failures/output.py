"""The end of a test's output, as the failure text of a runner that gives no other (CTest).

It follows the message after a mark. A signature leaves it out, and so is the same from a sidecar
that does not send it.
"""

import re

MARK = "[the end of its output]\n"
MAX_LINES = 20
MAX_LINE = 150

_TELLING = re.compile(
    r"fail|error|assert|expect|actual|which is|abort|fatal|panic|timed? ?out|exception|\.\w+:\d+",
    re.IGNORECASE,
)


def with_output(message: str | None, output: str) -> str | None:
    lines = [line.rstrip() for line in output.splitlines() if line.strip()][-MAX_LINES:]
    # Cutting between words leaves no half of a token, which redaction would not know.
    lines = [
        line if len(line) <= MAX_LINE else line[:MAX_LINE].rpartition(" ")[0] for line in lines
    ]
    return (f"{message}\n" if message else "") + MARK + "\n".join(lines) if lines else message


def split_output(message: str) -> tuple[str, str]:
    own, marked, output = message.partition(MARK)
    return (own.rstrip() if marked else own), output


def telling_lines(output: str) -> list[str]:
    """The last line, and those that speak of a failure. The rest is a log, which varies."""
    *earlier, last = output.splitlines() or [""]
    return [line.strip() for line in [*filter(_TELLING.search, earlier), last] if line.strip()]
