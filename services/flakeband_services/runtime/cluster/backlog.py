"""How far the quarantine list is behind the events that the cluster has accepted."""

from typing import Any

from flakeband.broker import group_of
from flakeband.quarantine.lapsing import LIST_MAKERS
from flakeband_services.runtime.cluster.clients import FETCH_WAIT_MS, Clients, Offsets
from flakeband_services.runtime.contract import Clock


class ListBacklog:
    """It is read from the broker, so a gateway that restarts does not take the list for new."""

    def __init__(self, clients: Clients, clock: Clock) -> None:
        self._clients, self._clock = clients, clock
        self._consumer: Any = None
        # Stands still while the broker is away, so that the list ages then too.
        self.complete_until = 0

    def measure(self) -> None:
        clients, times = self._clients, [self._clock()]
        topics = LIST_MAKERS.values()
        starts, ends = clients.starts(topics), clients.ends(topics)
        waiting: Offsets = {}
        for name, topic in LIST_MAKERS.items():
            committed = clients.committed(group_of(name))
            for lane in clients.partitions([topic]):
                if (offset := max(committed.get(lane, 0), starts[lane])) < ends[lane]:
                    waiting[lane] = offset
        if waiting:
            self._consumer = self._consumer or clients.consumer()
            times += clients.call(self._times_at(waiting, ends))
        # Never back: a record has its producer's time, and a bench's clock may be far behind.
        self.complete_until = max(self.complete_until, min(times))

    async def _times_at(self, waiting: Offsets, ends: Offsets) -> list[int]:
        consumer, times = self._consumer, []
        consumer.assign(list(waiting))
        for lane, offset in waiting.items():
            consumer.seek(lane, offset)
        for lane in waiting:
            # A transaction's marker takes up an offset, and is no record.
            while await consumer.position(lane) < ends[lane]:
                if found := await consumer.getmany(lane, timeout_ms=FETCH_WAIT_MS, max_records=1):
                    times.append(found[lane][0].timestamp)
                    break
        consumer.unsubscribe()
        return times
