"""Call the user's functions, which may block, raise or never return."""

import asyncio
import inspect
import re
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from traceback import extract_tb
from typing import Any, TypeVar

import msgspec

from flakeband_skills.declarations.plans import Hook
from flakeband_skills.results import StoppedError
from flakeband_skills.runner.secrets import redact

T = TypeVar("T")


async def call_hook(name: str, hook: Hook, argument: dict[str, Any], seconds: float) -> Any:
    """A hook takes one argument or none, and may be a coroutine."""
    done: Future[tuple[Any, BaseException | None]] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            value = hook(argument) if inspect.signature(hook).parameters else hook()
            done.set_result((asyncio.run(value) if inspect.iscoroutine(value) else value, None))
        except BaseException as error:
            done.set_result((None, error))

    # A daemon, so that one that hangs cannot keep the command from ending.
    Thread(target=work, daemon=True).start()
    try:
        value, error = await asyncio.wait_for(asyncio.wrap_future(done), seconds)
    except TimeoutError as late:
        raise StoppedError("timeout", f"{name} to end in {seconds:g} s", "it did not") from late
    if error is None:
        return value
    kind = "hook_assertion" if isinstance(error, AssertionError) else "hook_error"
    expected = f"{name} to raise no {type(error).__name__}"
    place = extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    raise StoppedError(kind, expected, redact(f"it did: {str(error) or place.line} ({where})"))


def filled(value: T, kind: type[T], state: dict[str, Any]) -> T:
    """A copy with each `{{name}}` replaced by what the pre-hook put in the state."""

    def escaped(match: re.Match[str]) -> str:
        text = str(state[match[1]]) if match[1] in state else match[0]
        return msgspec.json.encode(text).decode()[1:-1]

    text = re.sub(r"\{\{ ?(\w+) ?}}", escaped, msgspec.json.encode(value).decode())
    return msgspec.json.decode(text, type=kind)
