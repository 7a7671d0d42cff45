"""Take tokens and passwords out of failure text before it leaves the machine."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

MARK = "[redacted]"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])pwd|[_-]pass|secret|token|credentials?"
    r"|(?:api|access|account|private|secret|signing|auth)[_-]?key|[?&](?:sig|key))"
)
_SECRET_VARIABLE = re.compile(rf"(?:{_SECRET_NAME}|_KEY|_PAT)(?:_|$)", re.IGNORECASE)
_VALUE = r"""(?:(?<=")[^"\n]+|(?<=')[^'\n]+|[^\s"'&,;<>)}\\]+)"""
_NAME_WORDS = "pass pwd secret token credential key sig="
# A pattern runs only on text that holds one of its words, to save time. Its first
# group is kept, and the rest of the match is the secret.
_PATTERNS = (
    (
        "-----begin",
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)"
        r"(?:-----END [A-Z ]+-----|\Z)",
    ),
    ("://", r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)"),
    ("://", r"(://)[\w-]{20,500}(?=@)"),
    (
        "authorization cookie",
        r"""(?i)((?:authorization|cookie)\\?["']?\s{0,3}[:=,]\s{0,3}b?\\?["']?)[^\n"'\\]+""",
    ),
    ("bearer", r"(?i)(\bbearer\s)(?=[a-z]*[\d._~+/-])[\w.~+/=-]{8,}"),
    (
        _NAME_WORDS,
        rf"""(?i)({_SECRET_NAME}\\?["']?[ \t]{{0,3}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,3}}"""
        rf"""(?:b?\\?["'])?)(?!\[redacted){_VALUE}""",
    ),
    ("--", rf"""(?i)(--(?!-)[a-z-]{{0,30}}{_SECRET_NAME}(?:["'], | )["']?)(?!-){_VALUE}"""),
    (_NAME_WORDS, r"(?i)(<(?:password|secret|token|apikey)>)[^<\n]+"),
    ("-u", r"(\s(?:-u|--user)\s[^\s:]{1,100}:)\S+"),
    ("hook", r"(hooks\.slack\.com/services/|/bot/v2/hook/|/api/webhooks/)[\w/-]+"),
    (
        "_ - aiza hvs. ya29.",
        r"()\b(?:gh[pousr]_|github_pat_|gl(?:pat|rt|cbt|dt)-|xox[abeprs]-|npm_|pypi-Ag|hf_|AIza"
        r"|sk-|[sr]k_(?:live|test)_|hvs\.|dckr_pat_|ya29\.)"
        r"(?=[a-z_-]{0,40}[A-Z\d]|[a-z]{20})[\w-]{10,}",
    ),
    ("akia asia", r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("eyj", r"()(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*"),
)


def redactor(variables: Mapping[str, str]) -> Callable[[str], str]:
    """Redacts what looks like a secret, and the values of the variables named like one."""
    secrets = {
        value.strip()
        for name, value in variables.items()
        if _SECRET_VARIABLE.search(name)
        and name not in ("PWD", "BUILDKITE_STEP_KEY")
        and len(value.strip()) >= 8
        and not name.endswith(("_FILE", "_PATH", "_DIR", "_URL", "_NAME", "_USER"))
    }
    longest_first = sorted(secrets, key=len, reverse=True)

    @lru_cache(maxsize=4096)
    def redact(text: str) -> str:
        for secret in longest_first:
            text = text.replace(secret, MARK)
        lower = text.lower()
        for words, pattern in _PATTERNS:
            if any(word in lower for word in words.split()):
                text = re.sub(pattern, rf"\1{MARK}", text)
        return text

    return redact
