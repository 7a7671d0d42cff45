"""Running a processor's steps over stored state, the same way in both runtimes."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flakeband.events import Event
from flakeband_services.runtime.chunks import Chunks, Load
from flakeband_services.runtime.contract import Clock, Processor
from flakeband_services.runtime.isolation import Delivery, Isolation
from flakeband_services.runtime.policies import PolicyBook
from flakeband_services.runtime.states import States, Stored

# Of stored bytes; the objects that they decode to take several times as much.
CACHE_BYTES = 32_000_000


class Checkpoint(NamedTuple):
    """What a batch did. The outputs must be durable no later than the states."""

    outputs: list[Event]
    states: list[Stored]


@dataclass(slots=True)
class _Slot:
    state: Any = None
    offset: int = -1
    size: int = 0
    # What this batch has brought and made.
    deliveries: list[Delivery] = field(default_factory=list)
    outputs: list[Event] = field(default_factory=list)
    # A step that fails may leave the state half changed, so nothing more is done with it.
    failed: bool = False


class Fold:
    """Keeps recently used states decoded, and checks and encodes each changed one once a batch.

    If anything fails for a key, its part of the batch is thrown away and done again in `Isolation`.
    """

    def __init__(
        self,
        processor: Processor[Any],
        policies: PolicyBook,
        load: Load,
        clock: Clock,
        max_bytes: float = float("inf"),
        stored_keys: Iterable[str] = (),
    ) -> None:
        self._processor, self._policies = processor, policies
        self._chunks = Chunks(load, stored_keys)
        self._states, self._clock = States(processor, policies, max_bytes), clock
        self._cache: OrderedDict[str, _Slot] = OrderedDict()
        self._room = CACHE_BYTES
        self._open: dict[str, _Slot] = {}
        # The slots' outputs again, in the order of their making.
        self._made: list[tuple[_Slot, Sequence[Event]]] = []

    @property
    def open_states(self) -> int:
        return len(self._open)

    def step(self, key: str, partition: int, offset: int, event: Event) -> None:
        slot = self._open.get(key) or self._take(key)
        if offset <= slot.offset:
            return
        slot.offset = offset
        slot.deliveries.append((partition, offset, event))
        if not slot.failed:
            try:
                slot.state, outputs = self._states.step(slot.state, event)
                if outputs:
                    self._keep(slot, outputs)
            except Exception:
                slot.failed = True

    def tick(self, key: str, partition: int, now: int) -> None:
        slot = self._open.get(key) or self._take(key)
        slot.deliveries.append((partition, slot.offset, now))
        if self._processor.tick and slot.state is not None and not slot.failed:
            try:
                self._keep(slot, self._processor.tick(slot.state, now, self._policies))
            except Exception:
                slot.failed = True

    def _keep(self, slot: _Slot, outputs: Sequence[Event]) -> None:
        slot.outputs += outputs
        self._made.append((slot, outputs))

    def checkpoint(self) -> Checkpoint:
        """End the batch. The caller must store the result before it goes on, or drop this fold."""
        last: list[Event] = []
        states = []
        for key, slot in self._open.items():
            stored, outputs = self._seal(key, slot) or self._isolate(key, slot)
            last += outputs
            if stored:
                states += self._chunks.to_store(stored)
        made = [event for slot, outputs in self._made if not slot.failed for event in outputs]
        while self._room < 0:
            self._room += self._cache.popitem(last=False)[1].size
        self._open, self._made = {}, []
        return Checkpoint(made + last, states)

    def _seal(self, key: str, slot: _Slot) -> tuple[Stored, Sequence[Event]] | None:
        if slot.failed:
            return None
        try:
            stored, snapshot = self._states.seal(key, slot.state, slot.offset, slot.outputs)
        except Exception:
            slot.failed = True
            return None
        slot.deliveries.clear()
        slot.outputs.clear()
        if not stored.dropped:
            slot.size = len(stored.data) + len(key) + 100
            self._room -= slot.size
            self._cache[key] = slot
        return stored, snapshot

    def _isolate(self, key: str, slot: _Slot) -> tuple[Stored | None, Sequence[Event]]:
        data = self._chunks.load([key]).get(key)
        return Isolation(self._states, self._policies, key, data).run(
            slot.deliveries, self._clock()
        )

    def _take(self, key: str) -> _Slot:
        self.open([key])
        return self._open[key]

    def open(self, keys: Iterable[str]) -> None:
        """Load together the states of keys that are about to be stepped."""
        missing = []
        for key in keys:
            if key not in self._open:
                slot = self._open[key] = self._cache.pop(key) if key in self._cache else _Slot()
                self._room += slot.size
                if not slot.size:
                    missing.append(key)
        stored = self._chunks.load(missing) if missing else {}
        for key in missing:
            slot = self._open[key]
            try:
                slot.state, slot.offset = self._states.read(stored.get(key))
            except Exception:
                slot.failed = True
