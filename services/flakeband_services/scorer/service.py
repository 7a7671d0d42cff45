"""Attempts and commands in; scorecards and band transitions out."""

from flakeband.scoring import scorer
from flakeband.scoring.card import STATE_VERSION, Card
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    cards = Processor("scorer", "attempts", Card, scorer.step, STATE_VERSION, scorer.snapshot)
    return Service("scorer", processors=[cards])
