"""The data directory, which one server holds at a time."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from flakeband.errors import FlakebandError

data_option = click.option(
    "--data",
    envvar="FLAKEBAND_DATA",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    default="flakeband-data",
    show_default=True,
    help="Where the server keeps its files.",
)


@contextmanager
def hold(directory: Path, part: str = "server") -> Iterator[None]:
    """The system drops the lock with the process, so a killed server leaves none behind."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = (directory / f"{part}.lock").open("a")
    except OSError as error:
        raise FlakebandError(f"cannot keep data in {directory}: {error.strerror}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FlakebandError(
                f"another flakeband server is using {directory}; stop it, or give another --data"
            ) from None
        yield
