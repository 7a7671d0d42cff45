"""The reason for a failure, where its producer gave none."""

import re
from functools import lru_cache

from flakeband.events.terms import Reason

# The first that fits wins. A timeout while connecting is the environment's, and an assertion may
# quote any word at all, so the order matters.
_SIGNS: tuple[tuple[Reason, str], ...] = (
    (
        "SYNC_ERR",
        r"clock.?(skew|drift|offset|jump)|time.?sync|\b(g?ptp|ntp)\b|clocks? .{0,20}out of sync"
        r"|timestamps? .{0,30}(out of order|in the future|went backwards)|时钟|时间同步",
    ),
    ("ASSERTION", r"\A\W*([\w.]*(Assertion|Comparison)\w*|assert\b|(Error: )?expect\()"),
    (
        "ENV_ERR",
        r"connection.?(refused|reset|aborted|error)|connect(ion)?.?(exception|timed? ?out)"
        r"|\bE(CONN\w+|ADDRINUSE|NOTFOUND|AI_AGAIN|NOSPC|ACCES|MFILE)\b|unknown.?host|no such host"
        r"|name resolution|name or service not known|no route to host|network is unreachable"
        r"|no space left|permission.?(denied|error)|address already in use|too many open files"
        r"|service unavailable|bad gateway|ModuleNotFound|cannot find module|NoClassDefFound"
        r"|command not found|no such device|device not found|cannot open shared object|连接被?拒绝",
    ),
    ("TIMEOUT", r"timed?.?out|deadline.?exceeded|超时"),
    (
        "DATA_ERROR",
        r"FileNotFound|NoSuchFile|no such file|ENOENT|(decode|parse|encoding)(error|exception)"
        r"|checksum|corrupt|malformed|unexpected (end of|eof)|missing column",
    ),
    ("ASSERTION", r"assert|expected|\bwant\b|should |mismatch|not equal|断言"),
    (
        "CRASH",
        r"segmentation|sig(segv|abrt|kill|bus)|core dumped|panic|crash|out.?of.?memory|watchdog"
        r"|abort|killed|fatal|\w(error|exception)\b|崩溃",
    ),
)
_PATTERNS = [(reason, re.compile(sign, re.IGNORECASE)) for reason, sign in _SIGNS]


@lru_cache(maxsize=8192)  # it is given masked text, which seldom differs
def derive_reason(text: str) -> Reason:
    text = text[:2000]
    return next((reason for reason, sign in _PATTERNS if sign.search(text)), "ASSERTION")
