"""Replies from an OpenAI-compatible endpoint."""

import asyncio
import json
import os
from contextlib import suppress
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai
from msgspec import Struct

from flakeband.errors import FlakebandError
from flakeband_skills.assertions.text import quote
from flakeband_skills.results import StoppedError
from flakeband_skills.runner.replies import Ask, Reply, ToolRequest
from flakeband_skills.runner.secrets import redact, without_key

# Seconds before each retry, unless the provider names them.
PAUSES = (0.5, 1.0)
_LONGEST_PAUSE = 30
_ANSWER = "an answer from the provider"


class Real:
    """The client's own retries are off: they would repeat a timeout, and count in the latency."""

    def __init__(self) -> None:
        url = os.environ.get("OPENAI_BASE_URL", "").strip()
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (url or key):
            raise FlakebandError("--source real needs OPENAI_BASE_URL, OPENAI_API_KEY or both")
        if not (key.isascii() and key.isprintable()):
            raise FlakebandError("OPENAI_API_KEY holds a character that no key has; paste it again")
        if url and not _is_address(url):
            raise FlakebandError("OPENAI_BASE_URL must look like https://host/v1")
        self.address = url or "https://api.openai.com/v1"
        # A local server needs no key, but the client does.
        self._client = openai.AsyncOpenAI(base_url=self.address, api_key=key or "-", max_retries=0)

    async def reply(self, ask: Ask) -> Reply:
        retries = 0
        while True:
            try:
                reply = await self._request(ask)
            except openai.APIError as error:
                if (pause := _pause(error, retries)) is None:
                    raise _named(error, retries + 1) from error
                await asyncio.sleep(pause)
                retries += 1
            else:
                reply.retries = retries
                return reply

    async def close(self) -> None:
        await self._client.close()

    async def _request(self, ask: Ask) -> Reply:
        # The client's timeout is for each read, so a reply that drips would never reach it.
        connecting = openai.Timeout(None, connect=min(5, ask.seconds * 0.8))
        started = perf_counter()
        async with asyncio.timeout(ask.seconds):
            body = await self._client.post(
                "/chat/completions", body=ask.body, cast_to=bytes, options={"timeout": connecting}
            )
        reply = _read(body.decode(errors="replace"))
        reply.latency_ms = round((perf_counter() - started) * 1000, 1)
        return reply


class _Function(Struct):
    name: str | None = None
    # Text by the protocol; some servers send the object.
    arguments: Any = None


class _ToolCall(Struct):
    id: str | None = None
    function: _Function | None = None
    custom: _Function | None = None


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None


def _read(body: str) -> Reply:
    """The client builds its own types without checking them, so the body is checked here."""
    try:
        # Python's parser takes the half of an emoji that a cut-off reply may end in.
        text = without_key(json.dumps(json.loads(body), ensure_ascii=False))
        whole = text.encode(errors="replace")
        completion = msgspec.json.decode(whole, type=_Completion, strict=False)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        happened = f"it sent no chat completion ({error}): {quote(redact(body))}"
        raise StoppedError("bad_response", _ANSWER, happened) from error
    choice = next(iter(completion.choices), _Choice())
    message, usage = choice.message or _Message(), completion.usage or _Usage()
    content = message.content or message.refusal or ""
    calls = message.tool_calls or [_ToolCall(function=f) for f in [message.function_call] if f]
    output = usage.completion_tokens or 0
    return Reply(
        content=content if isinstance(content, str) else "".join(part.text for part in content),
        tool_calls=[_tool_request(call, number) for number, call in enumerate(calls)],
        finish_reason=choice.finish_reason,
        model=completion.model,
        input_tokens=usage.prompt_tokens or max((usage.total_tokens or 0) - output, 0),
        output_tokens=output,
        live=True,
    )


def _tool_request(call: _ToolCall, number: int) -> ToolRequest:
    function = call.function or call.custom or _Function()
    given = function.arguments or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolRequest(call.id or f"call_{number}", function.name or "", arguments)


def _pause(error: openai.APIError, retries: int) -> float | None:
    """None where another try would not help. The statuses and headers are the client's own."""
    if retries == len(PAUSES):
        return None
    if not isinstance(error, openai.APIStatusError):
        return PAUSES[retries]
    headers, passing = error.response.headers, error.status_code in (408, 409, 429)
    said = headers.get("x-should-retry")
    if said == "false" or not (said == "true" or passing or error.status_code >= 500):
        return None
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (asked := float(headers.get(name, "")) / per_second) >= 0:
                return asked if asked <= _LONGEST_PAUSE else None
    return PAUSES[retries]


def _named(error: openai.APIError, tries: int) -> StoppedError:
    tried = f" after {tries} tries" if tries > 1 else ""
    if not isinstance(error, openai.APIStatusError):
        cause = redact(str(error.__cause__ or "") or error.message)
        return StoppedError("unreachable", _ANSWER, f"it could not be reached{tried}: {cause}")
    status = error.status_code
    refused = "provider_error" if status >= 500 else "request_refused"
    happened = f"it answered HTTP {status}{tried}: {quote(redact(error.response.text))}"
    return StoppedError("rate_limited" if status == 429 else refused, _ANSWER, happened)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
