"""DingTalk custom robots. A text message has no markup, and mentions only whom `at` names."""

from functools import partial

from msgspec import json

from flakeband_services.notifier.digest import Digest
from flakeband_services.notifier.targets.protocol import Kind, Post, coded_refusal, mac

BODY_BYTES = 20_000
# Past 20 messages a minute a robot is blocked for ten. Both codes have been used to say so.
BLOCKED = dict.fromkeys([130101, 410100], 600.0)


def post(digest: Digest, secret: str | None, now: int) -> Post | None:
    body = json.encode({"msgtype": "text", "text": {"content": digest.as_text()}})
    if len(body) > BODY_BYTES:
        return None
    if not secret:
        return Post(body)
    sign = mac(secret.encode(), f"{now}\n{secret}".encode())
    return Post(body, query={"timestamp": str(now), "sign": sign})


KIND = Kind(post, partial(coded_refusal, key="errcode", pauses=BLOCKED), spacing=3.2, signs=True)
