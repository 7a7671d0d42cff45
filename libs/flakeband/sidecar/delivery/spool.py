"""Batches that wait on disk for the server, oldest first. Several processes may share a spool."""

import os
import time
import zlib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from flakeband.errors import UnavailableError
from flakeband.sidecar.delivery.packing import PackedBatch

# The format's version is in the suffix, so a sidecar never touches the files of a newer one.
_SUFFIX = ".v1.parcel"


def write_durably(path: Path, content: bytes) -> None:
    """After a crash or a power cut, the file is either whole or as it was."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Spool:
    def __init__(self, folder: Path, limit: int) -> None:
        self.folder = folder
        self._limit = limit

    def add(self, batch: PackedBatch) -> None:
        """A full spool refuses the new batch; it never drops one that it has taken."""
        content = msgspec.msgpack.encode(batch)
        ending = f"-{sha256(content).hexdigest()[:20]}{_SUFFIX}"
        sizes = self.sizes()
        if any(path.name.endswith(ending) for path in sizes):
            return
        if sum(sizes.values()) + len(content) > self._limit:
            raise UnavailableError(
                f"the spool in {self.folder} is full; publish again later, or raise --spool-mb"
            )
        try:
            write_durably(self.folder / f"{time.time_ns():020}{ending}", content)
        except OSError as error:
            raise UnavailableError(
                f"cannot spool in {self.folder} ({error.strerror}); choose another --state-dir"
            ) from error

    def sizes(self) -> dict[Path, int]:
        sizes = {}
        try:
            paths = sorted(self.folder.glob(f"*{_SUFFIX}"))
        except OSError:
            return {}
        for path in paths:
            try:
                sizes[path] = path.stat().st_size
            except FileNotFoundError:  # another process has just sent it
                continue
        return sizes

    def waiting(self) -> Iterator[tuple[Path, PackedBatch | None]]:
        """A damaged file comes with None."""
        for path in self.sizes():
            try:
                batch = msgspec.msgpack.decode(path.read_bytes(), type=PackedBatch)
                zlib.decompress(batch.body, 31)
            except OSError:
                continue
            except (ValueError, zlib.error):
                yield path, None
            else:
                yield path, batch

    def set_aside(self, path: Path) -> Path:
        """Keep a batch that can never be sent, where it holds up no other."""
        aside = path.with_suffix(".rejected")
        if path.exists():
            path.replace(aside)
        return aside
