"""Running a processor's steps over stored state, the same way in both runtimes."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from flakeband.events import Event
from flakeband.policy import Policies
from flakeband_services.runtime.contract import Processor

# Of stored bytes; the objects that they decode to take several times as much.
CACHE_BYTES = 32_000_000
# States that one batch may hold open beside the cache.
OPEN_STATES = 5_000


class Envelope(msgspec.Struct, array_like=True):
    """A stored state."""

    state_version: int
    # Of the last event in it, by which a redelivered one is known.
    offset: int
    due: int | None
    state: msgspec.Raw


open_envelope = msgspec.msgpack.Decoder(Envelope).decode
_pack = msgspec.msgpack.Encoder().encode


class Stored(NamedTuple):
    key: str
    due: int | None
    data: bytes


class Checkpoint(NamedTuple):
    """What a batch did. The outputs must be durable no later than the states."""

    outputs: list[Event]
    states: list[Stored]


@dataclass(slots=True)
class _Slot:
    state: Any = None
    offset: int = -1
    size: int = 0


class Fold:
    """Keeps recently used states decoded, and encodes each changed one once a batch."""

    def __init__(
        self,
        processor: Processor[Any],
        policies: Policies,
        load: Callable[[list[str]], Mapping[str, bytes]],
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self._processor, self._policies, self._load = processor, policies, load
        self._cache: OrderedDict[str, _Slot] = OrderedDict()
        self._room = cache_bytes
        self._open: dict[str, _Slot] = {}
        self._outputs: list[Event] = []

    @property
    def open_states(self) -> int:
        return len(self._open)

    def step(self, key: str, offset: int, event: Event) -> None:
        slot = self._open.get(key) or self._take(key)
        if offset > slot.offset:
            slot.state, outputs = self._processor.step(slot.state, event, self._policies)
            slot.offset = offset
            self._outputs += outputs

    def tick(self, key: str, now: int) -> None:
        if self._processor.tick:
            slot = self._open.get(key) or self._take(key)
            self._outputs += self._processor.tick(slot.state, now, self._policies)

    def checkpoint(self) -> Checkpoint:
        """End the batch. The caller must store the result before it goes on, or drop this fold."""
        processor, outputs, states = self._processor, self._outputs, []
        for key, slot in self._open.items():
            if processor.snapshot:
                outputs += processor.snapshot(slot.state, self._policies)
            due = processor.due(slot.state) if processor.due else None
            data = _pack((processor.state.version, slot.offset, due, slot.state))
            states.append(Stored(key, due, data))
            slot.size = len(data) + len(key) + 100
            self._room -= slot.size
            self._cache[key] = slot
        while self._room < 0:
            self._room += self._cache.popitem(last=False)[1].size
        self._open, self._outputs = {}, []
        return Checkpoint(outputs, states)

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
        stored = self._load(missing) if missing else {}
        for key in missing:
            if data := stored.get(key):
                envelope = open_envelope(data)
                state = self._processor.state.decode(envelope.state_version, envelope.state)
                self._open[key] = _Slot(state, envelope.offset)
