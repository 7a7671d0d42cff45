"""Keep the API key out of everything that is shown or stored."""

import json
import os

from flakeband.sidecar.redaction import MARK, redactor


def without_key(text: str) -> str:
    """For a model's words, which are otherwise kept whole. A key such as "none" is only a word."""
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if len(key) < 8:
        return text
    for spelling in (key, json.dumps(key)[1:-1], key.replace("/", "\\/")):
        text = text.replace(spelling, MARK)
    return text


def redact(text: str) -> str:
    """For the errors of providers and hooks, which may hold any secret."""
    return redactor(os.environ)(without_key(text.encode(errors="replace").decode()))
