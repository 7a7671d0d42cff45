"""One wrong clock must neither age a history out nor freeze it."""

from msgspec.structs import replace

from flakeband.events import Attempt
from flakeband.events.terms import DAY, HOUR
from flakeband.scoring.history.model import Environment, History
from flakeband.scoring.history.runs import PASS_LAYOUT, Place

# A clock is wrong once it is this far ahead of the other boards and environments.
CLOCK_LEAP = 30 * DAY
# How far an attempt's time may run ahead of the gateway's.
CLOCK_SLACK = HOUR
MAX_FAST_CLOCKS = 8


def believable_time(history: History, attempt: Attempt) -> int:
    at, newest = attempt.started_at, history.newest_at
    if attempt.received_at is not None and at > attempt.received_at + CLOCK_SLACK:
        at = attempt.received_at
    if at > newest + CLOCK_LEAP:
        return newest + 1 if (attempt.hardware_id or attempt.env_id) in history.fast_clocks else at
    if at < newest - CLOCK_LEAP:
        _pull_back_fast_clock(history, at, attempt.hardware_id or attempt.env_id)
    return at


def _pull_back_fast_clock(history: History, at: int, source: str) -> None:
    """If time goes on where it was, then the one source that leapt ahead has a wrong clock."""
    runs: list[tuple[int, str]] = []
    for name, env in history.environments.items():
        passes = env.default.passes() + env.branches.passes()
        runs += [(run.at, (history.places[run.place] or Place()).board or name) for run in passes]
        runs += [(run.at, run.place.board or name) for run in env.failures]
    before = [time for time, _ in runs if time <= at]
    ahead = [(time, who) for time, who in runs if time > at]
    sources = {who for _, who in ahead}
    if len(sources) != 1 or source in sources or not before:
        return
    if min(ahead)[0] - at > CLOCK_LEAP > at - max(before):
        history.fast_clocks = [*history.fast_clocks, *sources][-MAX_FAST_CLOCKS:]
        history.newest_at = max(before)
        for env in history.environments.values():
            _limit_times(env, history.newest_at)


def _limit_times(env: Environment, latest: int) -> None:
    env.newest_at = min(env.newest_at, latest)
    env.failures = tuple(replace(run, at=min(run.at, latest)) for run in env.failures)
    for lane in env.default, env.branches:
        passes = sorted(run._replace(at=min(run.at, latest)) for run in lane.passes())
        lane.packed = bytearray().join(PASS_LAYOUT.pack(*run) for run in passes)
        lane.pass_forgotten_at = min(lane.pass_forgotten_at, latest)
        lane.failure_forgotten_at = min(lane.failure_forgotten_at, latest)
