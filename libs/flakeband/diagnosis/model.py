"""What the search for a flake's cause knows, asks for, and finds."""

from collections.abc import Generator, Mapping
from typing import Literal, TypeVar

from msgspec import Struct

Kind = Literal[
    "polluted", "needs_setup", "hash_seed", "time_zone", "load", "random", "always_fails",
    "not_reproduced",
]  # fmt: skip


class Trial(Struct, frozen=True, kw_only=True):
    """One way to run the test."""

    # Completes "It passed ...".
    how: str = "alone"
    before: tuple[str, ...] = ()
    seeds: Mapping[str, str] = {}
    time_zone: str | None = None
    load: bool = False
    times: int = 1
    one_process: bool = False


class Tally(Struct, frozen=True):
    """What the test did in a trial."""

    # Whether it failed, each time that it ran.
    failed: tuple[bool, ...] = ()
    # What the trial added to the checkout, or changed there.
    files: tuple[str, ...] = ()


class Subject(Struct, frozen=True, kw_only=True):
    test_id: str
    # Every trial has these, but for the one thing that it changes.
    seeds: Mapping[str, str] = {}
    # Orders to try, the likeliest first.
    orders: tuple[Trial, ...] = ()
    time_zones: tuple[str, ...] = ()


class Diagnosis(Struct, frozen=True, kw_only=True):
    kind: Kind
    sentence: str
    # The trial that makes the test fail; for `not_reproduced`, the one worth repeating.
    failing: Trial
    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


T = TypeVar("T")
# Yields each trial, is sent its tally, and returns what it found.
Search = Generator[Trial, Tally, T]
