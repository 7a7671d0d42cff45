"""WeCom group robots. Text, though shorter than Markdown, since that has no way to escape."""

from functools import partial

from msgspec import json

from flakeband_services.notifier.digest import Digest
from flakeband_services.notifier.targets.protocol import BREAK, Kind, Post, coded_refusal

TEXT_BYTES = 2048
TOO_FREQUENT = 45009


def post(digest: Digest, _secret: str | None, _now: int) -> Post | None:
    # <@userid> is a mention even in text.
    text = digest.as_text().replace("<", "<" + BREAK)
    if len(text.encode()) > TEXT_BYTES:
        return None
    return Post(json.encode({"msgtype": "text", "text": {"content": text}}))


KIND = Kind(post, partial(coded_refusal, key="errcode", pauses={TOO_FREQUENT: 60}), spacing=3.2)
