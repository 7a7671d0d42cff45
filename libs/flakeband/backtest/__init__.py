"""The services' processors, folded in memory: the backtest, and the runtimes' oracle."""

from flakeband.backtest.fold import Backtest
from flakeband.backtest.jobs import history_events, split_jobs

__all__ = ["Backtest", "history_events", "split_jobs"]
