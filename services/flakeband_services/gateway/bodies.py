"""Request bodies: bounded, unpacked, and decoded with errors that name the place."""

import gzip
import io
import re
import zlib
from typing import TypeVar

import msgspec
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

Body = TypeVar("Body")

MAX_BODY_BYTES = 32 * 2**20
_TOO_LARGE = f"a body may hold {MAX_BODY_BYTES >> 20} MB at most, once unpacked; send it in parts"


async def sent_bytes(request: Request) -> bytes:
    # A form on another site can post any text, but cannot call it JSON.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise HTTPException(415, "send the body with the header Content-Type: application/json")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
    except ClientDisconnect as error:
        raise HTTPException(400, "the connection closed before the body's end") from error
    return bytes(body)


def decode(body: bytes, encoding: str, kind: type[Body]) -> Body:
    body = _unpacked(body, encoding.strip().lower()).removeprefix(b"\xef\xbb\xbf")
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        fault = re.sub(r"(.*) - at `\$\.?(.*)`", r"\2: \1", str(error)[:1000], flags=re.DOTALL)
        raise HTTPException(422, f"body: {fault}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(400, f"body: not JSON in UTF-8: {error}") from error


def _unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding != "gzip":
        raise HTTPException(415, f"Content-Encoding {encoding!r} is not known; use gzip or none")
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HTTPException(400, f"body: not a whole gzip stream: {error}") from error
    if len(body) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    return body
