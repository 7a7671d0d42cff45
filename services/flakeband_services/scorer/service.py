"""Attempts and commands in; scorecards and band transitions out."""

from flakeband.scoring.step import STATE, snapshot, step
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    tests = Processor("scorer", "attempts", STATE, step, snapshot)
    return Service("scorer", processors=[tests])
