"""Request bodies: bounded, unpacked, and decoded with errors that name the place."""

import gzip
import io
import re
import zlib
from typing import TypeVar

import anyio
import msgspec
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Body = TypeVar("Body")

HEAR_OUT_SECONDS = 10


async def sent_bytes(request: Request) -> bytes:
    # A form on another site can post any text, but cannot call it JSON.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise HTTPException(415, "send the body with the header Content-Type: application/json")
    most: int = request.app.state.max_body_bytes
    if int(request.headers.get("content-length", 0)) > most:
        raise _too_large(most)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise _too_large(most)
    except ClientDisconnect as error:
        raise HTTPException(400, "the connection closed before the body's end") from error
    return bytes(body)


def decode(request: Request, body: bytes, kind: type[Body]) -> Body:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    body = _unpacked(body, encoding, request.app.state.max_body_bytes).removeprefix(b"\xef\xbb\xbf")
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        fault = re.sub(r"(.*) - at `\$\.?(.*)`", r"\2: \1", str(error)[:1000], flags=re.DOTALL)
        raise HTTPException(422, f"body: {fault}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(400, f"body: not JSON in UTF-8: {error}") from error


def _unpacked(body: bytes, encoding: str, most: int) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding != "gzip":
        raise HTTPException(415, f"Content-Encoding {encoding!r} is not known; use gzip or none")
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HTTPException(400, f"body: not a whole gzip stream: {error}") from error
    if len(body) > most:
        raise _too_large(most)
    return body


def _too_large(most: int) -> HTTPException:
    return HTTPException(
        413, f"a body may hold {most >> 20} MB at most, once unpacked; send it in parts"
    )


class HeardOut:
    """Sends a refusal at once, but discards the rest of the request before closing.

    A client that is still sending would see a broken pipe, and never the status.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = scope.get("method") in ("POST", "PUT")

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def write(message: Message) -> None:
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with anyio.move_on_after(HEAR_OUT_SECONDS):
                    while unread:
                        await read()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, read, write)
