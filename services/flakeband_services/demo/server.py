"""The demo's server: a real `flakeband serve`, with the simulated month waiting in its log."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from flakeband.api.answers import Summary
from flakeband.api.client import Client, project_path
from flakeband.errors import FlakebandError, UnavailableError
from flakeband_services.assembly import clock
from flakeband_services.demo.builds import FLAKEBAND
from flakeband_services.demo.month import load_month
from flakeband_services.runtime.embedded.shell import EmbeddedRuntime
from flakeband_services.runtime.supervisor import Supervisor

USUAL_PORT = 8420
PATIENCE_SECONDS = 120


class Server:
    def __init__(self, process: subprocess.Popen[bytes], url: str, log: Path) -> None:
        self.url, self._process, self._log = url, process, log

    def settle(self, project: str) -> Summary:
        """The project's summary, once all that was sent has been scored."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < give_up:
            with suppress(UnavailableError):
                answer = Client(self.url).get(project_path(project, "summary"))
                if not (summary := msgspec.json.decode(answer, type=Summary)).pending:
                    return summary
            time.sleep(0.2)
        raise self._failure()

    def wait(self) -> None:
        if self._process.wait():
            raise self._failure()

    def _failure(self) -> FlakebandError:
        said = self._log.read_text("utf-8", "replace")[-2000:]
        return FlakebandError(f"the demo's server does not answer. Its log ends:\n{said}")


@contextmanager
def serving(data: Path, port: int | None, environment: dict[str, str]) -> Iterator[Server]:
    port = _free(port)
    data.mkdir()
    # Through the API, a claim or a verdict would bear today's date.
    with closing(EmbeddedRuntime(data, Supervisor(), clock)) as log:
        load_month(log, clock())
    command = [*FLAKEBAND, "serve", "--data", str(data), "--port", str(port)]
    with (
        (data / "server.log").open("wb") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield Server(process, f"http://127.0.0.1:{port}", Path(output.name))
        finally:
            process.terminate()


def _free(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    raise FlakebandError(f"cannot listen on port {wanted}; give another --port")
