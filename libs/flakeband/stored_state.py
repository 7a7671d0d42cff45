"""A processor's state as bytes, and the chain of upgrades that keeps old bytes readable."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from flakeband.errors import FlakebandError

State = TypeVar("State")
# Takes the MessagePack of one version, and returns that of the next.
Upgrade = Callable[[bytes], bytes]


class StateFormat(Generic[State]):
    """To change a state's shape, add an upgrade to the chain. That gives it a new version."""

    def __init__(self, name: str, state_type: type[State], *upgrades: Upgrade) -> None:
        self.name, self.version = name, len(upgrades) + 1
        self._upgrades = upgrades
        self._decode = msgspec.msgpack.Decoder(state_type).decode

    def refuse_newer(self, version: int) -> None:
        if version > self.version:
            raise FlakebandError(
                f"the {self.name} state is of version {version}, written by a newer "
                f"flakeband; this one reads up to {self.version}. Upgrade it."
            )

    def decode(self, version: int, data: bytes | msgspec.Raw) -> State:
        """Read a state of this or any earlier version."""
        self.refuse_newer(version)
        for upgrade in self._upgrades[max(version, 1) - 1 :]:
            data = upgrade(bytes(data))
        state: State = self._decode(data)
        return state

    def pack(self, state: State) -> bytes:
        """The state with its version, to travel inside an event."""
        return msgspec.msgpack.encode({"version": self.version, "state": state})

    def unpack(self, data: bytes | None) -> State:
        """Read what `pack` wrote, or the bare array that release 1 sent in its place."""
        try:
            packed = msgspec.msgpack.decode(data or b"", type=_Packed | list[msgspec.Raw])
            if isinstance(packed, _Packed):
                return self.decode(packed.version, packed.state)
            return self.decode(1, data or b"")
        except msgspec.DecodeError as error:
            raise FlakebandError(f"it carries no readable {self.name} state: {error}") from error


class _Packed(msgspec.Struct):
    version: int
    state: msgspec.Raw
