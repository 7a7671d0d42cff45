"""How many requests each caller may still make."""

import threading
from math import ceil

from fastapi import HTTPException

from flakeband_services.runtime.contract import Clock

MINUTE = 60_000
REMEMBERED_CALLERS = 10_000


class Allowance:
    """A bucket for each caller, which holds a minute's requests and refills evenly."""

    def __init__(self, per_minute: int, clock: Clock) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._lock = threading.Lock()
        self._buckets: dict[str, tuple[float, int]] = {}

    def spend(self, caller: str) -> None:
        if not (most := self._per_minute):
            return
        with self._lock:
            now = self._clock()
            left, at = self._buckets.pop(caller, (most, now))
            left = min(most, left + max(now - at, 0) * most / MINUTE)
            self._buckets[caller] = left - (left >= 1), now
            if len(self._buckets) > REMEMBERED_CALLERS:
                del self._buckets[next(iter(self._buckets))]
        if left < 1:
            seconds = ceil((1 - left) * 60 / most)
            raise HTTPException(
                429,
                f"over {most:,} requests a minute (--rate-limit); try again in {seconds} s",
                {"Retry-After": str(seconds)},
            )
