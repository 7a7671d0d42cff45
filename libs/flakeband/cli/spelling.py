"""Let people name a test as pytest does, although its id is that of pytest's JUnit file."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from flakeband.api.client import RefusedError
from flakeband.reports.ids import pytest_id

Answer = TypeVar("Answer")


def in_either_spelling(ask: Callable[..., Answer], *tests: str) -> Answer:
    """Ask about the tests as they are typed and, if the first is unknown, by their dotted ids."""
    try:
        return ask(*tests)
    except RefusedError as error:
        if error.status != HTTPStatus.NOT_FOUND or ".py::" not in tests[0]:
            raise
    return ask(*(pytest_id(test) if ".py::" in test else test for test in tests))
