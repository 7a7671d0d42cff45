"""The services' processors, folded in memory: the backtest, and the runtimes' oracle."""

from flakeband.backtest.fold import Backtest
from flakeband.backtest.jobs import split_jobs, stamp_history

__all__ = ["Backtest", "split_jobs", "stamp_history"]
