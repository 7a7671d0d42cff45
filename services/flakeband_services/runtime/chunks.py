"""A large state is stored as chunks under keys of their own, so a small change writes little.

Chunks end where the content has a certain pair of bytes, so that an insertion moves no later
boundary. Each is named by its hash, and the state's own key holds the list of those.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b

import msgspec
from msgspec.msgpack import Ext

from flakeband_services.runtime.states import Envelope, Stored, open_envelope

CHUNKED_FROM = 64_000
# In hashes, which are most of a large state, such a pair comes about once in 8 kB.
_BOUNDARY, _SHORTEST = re.compile(rb"\x5a[\xa8-\xaf]"), 1_000
# Text may have no such pair, and a chunk must fit in a Kafka record beside the longest key.
_LONGEST = 400_000
# No event has such a key, since a project's name is never empty.
_PREFIX = "/chunk/"
# The MessagePack extension that holds a list of chunks. A later layout takes another number.
_LIST, _NAME_BYTES = 1, 12
_EXTENSION_STARTS = b"\xc7\xc8\xc9"

Load = Callable[[list[str]], Mapping[str, bytes]]


def owner_of(key: str) -> str:
    """The key whose partition this one must share."""
    return key.split("/", 3)[3] if key.startswith(_PREFIX) else key


class Chunks:
    """Stands between a fold and the runtime's store, which both see only keys and envelopes."""

    def __init__(self, load: Load, stored_keys: Iterable[str] = ()) -> None:
        """Where a kill can cut a write short, `stored_keys` reveals the chunks that it stranded.

        They go when their state is next stored, which it is once the cut batch comes again.
        """
        self._load = load
        # For each key that is stored as chunks, theirs. A key is always loaded before it is stored.
        self._stored: dict[str, set[str]] = {}
        for key in stored_keys:
            if key.startswith(_PREFIX):
                self._stored.setdefault(owner_of(key), set()).add(key)

    def load(self, keys: list[str]) -> dict[str, bytes]:
        found = self._load(keys)
        return {key: self._joined(key, found[key]) for key in keys if key in found}

    def to_store(self, state: Stored) -> list[Stored]:
        """In this order: new chunks, the state, and the dropping of those that it no longer has."""
        if len(state.data) < CHUNKED_FROM and state.key not in self._stored:
            return [state]
        envelope, before = open_envelope(state.data), self._stored.pop(state.key, set())
        chunks: dict[str, bytes] = {}
        if len(state.data) >= CHUNKED_FROM:
            pieces = list(_pieces(bytes(envelope.state)))
            names = [blake2b(piece, digest_size=_NAME_BYTES).digest() for piece in pieces]
            chunks = dict(zip([_key(name, state.key) for name in names], pieces, strict=True))
            self._stored[state.key] = set(chunks)
            state = state._replace(data=_holding(envelope, Ext(_LIST, b"".join(names)), state.due))
        new = [Stored(k, None, _holding(envelope, chunks[k])) for k in chunks if k not in before]
        gone = sorted(before - chunks.keys())
        return [*new, state, *(Stored(key, None, _holding(envelope, None), True) for key in gone)]

    def _joined(self, key: str, data: bytes) -> bytes:
        """One that cannot be joined is left as it is, and so fails its own key as damaged."""
        with suppress(msgspec.DecodeError, KeyError):
            envelope = open_envelope(data)
            if memoryview(envelope.state)[0] in _EXTENSION_STARTS:
                names = bytes(msgspec.msgpack.decode(envelope.state, type=Ext).data)
                starts = range(0, len(names), _NAME_BYTES)
                keys = [_key(names[start : start + _NAME_BYTES], key) for start in starts]
                found = self._load(keys)
                pieces = (open_envelope(found[each]).state for each in keys)
                whole = b"".join(msgspec.msgpack.decode(piece, type=bytes) for piece in pieces)
                self._stored.setdefault(key, set()).update(keys)
                return _holding(envelope, msgspec.Raw(whole), envelope.due)
        return data


def _pieces(whole: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(whole):
        boundary = _BOUNDARY.search(whole, start + _SHORTEST, start + _LONGEST)
        yield whole[start : (start := boundary.end() if boundary else start + _LONGEST)]


def _key(name: bytes, owner: str) -> str:
    return f"{_PREFIX}{name.hex()}/{owner}"


def _holding(envelope: Envelope, value: object, due: int | None = None) -> bytes:
    return msgspec.msgpack.encode((envelope.state_version, envelope.offset, due, value))
