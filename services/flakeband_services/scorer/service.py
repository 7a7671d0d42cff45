"""Attempts and commands in; scorecards and band transitions out."""

from flakeband.scoring import scorer
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    cards = Processor("scorer", "attempts", scorer.STATE, scorer.step, scorer.snapshot)
    return Service("scorer", processors=[cards])
