"""Scorecards and ticks in; the list that gates read, expiries and escalations out."""

from flakeband.quarantine import entries
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    processor = Processor(
        "quarantine", "scorecards", entries.STATE, entries.step, due=entries.due, tick=entries.tick
    )
    return Service("quarantine", processors=[processor])
