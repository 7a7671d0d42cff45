"""One Faust scorer working off a backlog, beside consumers that only decode the same topic."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import flakeband
from flakeband.broker import Connection
from flakeband_services.runtime.cluster.clients import Clients
from flakeband_services.runtime.cluster.topics import ensure_topics
from tools import workload
from tools.kafka_broker import CACHE, Broker
from tools.servers import Server, wait_for

QUIX = "quixstreams==3.28.1"
# Tests, and jobs that run them all. In the wide suite, nearly each event changes another state.
SUITES = [(1_000, 300), (20_000, 20)]
FAUST_EVENTS = 40_000
OURS = "flakeband's scorer"


def quix_python() -> Path:
    """In an environment of its own, since it pins another confluent-kafka."""
    folder = CACHE / QUIX.replace("==", "-")
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [folder / "bin/pip", "install", "-q", QUIX, "fastavro", "msgspec"]
        subprocess.run(install, check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def fill(broker: Broker, tests: int, jobs: int) -> int:
    connection, events = Connection.to(broker.address), 0
    clients = Clients(connection, wait_for(lambda: ensure_topics(connection, [], 6, 7)))
    clients.connect()
    for batch in workload.batches(workload.results(tests, jobs)):
        clients.send(clients.records_of(batch.attempts))
        events += len(batch.attempts)
    clients.close()
    return events


def decoder(
    python: Path | str, kind: str, reading: str, broker: Broker, events: int
) -> list[float]:
    program = Path(__file__).with_name("_decoders.py").resolve()
    done = subprocess.run(
        [python, "-P", program, kind, reading, broker.address, str(events)],
        env=os.environ | {"PYTHONPATH": str(Path(flakeband.__file__).parents[1])},
        cwd=broker.folder,
        capture_output=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr.decode()
    return list(map(float, done.stdout.split()[-3:]))


def scorer(broker: Broker, events: int) -> list[float]:
    """From when it has its partitions until outputs and states of the last event are stored."""
    with Server(broker.folder / "scorer", "--kafka", broker.address, "--only", "scorer") as server:
        wait_for(lambda: server.metric("flakeband_assigned_partitions"), pause=0.02)
        began, cpu, before = time.monotonic(), server.usage()[0], server.consumed()
        wait_for(lambda: server.consumed() >= events, 600, pause=0.2)
        return [events - before, time.monotonic() - began, server.usage()[0] - cpu]


def main() -> None:
    quix = quix_python()
    for tests, jobs in SUITES:
        with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
            events = fill(broker, tests, jobs)
            print(f"{events:,} attempts of {tests:,} tests; events a second, and a second of CPU")
            measured = {
                "Faust (bar 0.5)": decoder(sys.executable, "faust", "whole", broker, FAUST_EVENTS),
                OURS: scorer(broker, events),
                "Quix (bar 0.65)": decoder(quix, "quix", "whole", broker, events),
                "Quix, in sections": decoder(quix, "quix", "sections", broker, events),
            }
        rates = {name: (n / wall, n / cpu) for name, (n, wall, cpu) in measured.items()}
        for name, (wall, cpu) in rates.items():
            ratios = f"the scorer does {rates[OURS][0] / wall:.2f}× and {rates[OURS][1] / cpu:.2f}×"
            print(f"  {name:<20} {wall:>8,.0f} {cpu:>8,.0f}  {ratios * (name != OURS)}", flush=True)
