"""Attempts and commands in; scorecards and band transitions out."""

from flakeband.events import Attempt, Command
from flakeband.scoring.step import STATE, snapshot, step
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    tests = Processor("scorer", "attempts", STATE, step, snapshot, starts_over=_is_rebuild)
    return Service("scorer", processors=[tests])


def _is_rebuild(event: Attempt | Command) -> bool:
    return isinstance(event, Command) and event.action == "rebuild"
