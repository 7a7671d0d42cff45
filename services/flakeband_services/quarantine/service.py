"""Scorecards and ticks in; the list that gates read, expiries and escalations out."""

from flakeband.quarantine import entries
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    processor = Processor(
        "quarantine",
        "scorecards",
        entries.EntryState,
        entries.step,
        entries.STATE_VERSION,
        due=entries.due,
        tick=entries.tick,
    )
    return Service("quarantine", processors=[processor])
