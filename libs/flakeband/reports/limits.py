"""How much a report may hold. docs/reports.md states the same figures."""

from flakeband.reports.model import MalformedError

MAX_STREAMED_BYTES = 2 * 2**30
MAX_JSON_BYTES = 2**30
MAX_TAG_BYTES = 64 * 2**20
MAX_CASES = 2_000_000
MAX_DEPTH = 200
MAX_RETRIES = 1_000
MAX_MESSAGE = 4_000
MAX_STACK = 16_000
MAX_OUTPUT = 4_000


def check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise MalformedError(f"holds more than {MAX_CASES:,} attempts; split the report")


def clip(text: str | None, limit: int) -> str | None:
    """Keep both ends of a long text: some runners name the error first, and some last."""
    if not text or not (text := text.strip()):
        return None
    if len(text) <= limit:
        return text
    # Cutting between words leaves no half of a token, which redaction would not know.
    head, tail = text[: limit * 2 // 3], text[-limit // 4 :]
    head = head[:-200] + head[-200:].rsplit(None, 1)[0] if head[-200:].strip() else head
    tail = tail[:200].split(None, 1)[-1] + tail[200:] if tail[:200].strip() else tail
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters truncated …]\n{tail}"
