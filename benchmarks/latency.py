"""From publishing a job to the changed quarantine list: idle, and at half of full load."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from benchmarks._load import TESTS, passing_jobs, send
from flakeband.api.client import project_path
from flakeband.events import Batch
from tests.builders import TEST, Story
from tools import workload
from tools.kafka_broker import Broker
from tools.servers import Server, wait_for

FULL_LOAD_JOBS = 200
PROBES, PROBE_PAUSE = 100, 0.31


def nearly_quarantined() -> tuple[Story, int]:
    """A history whose last job puts its test in quarantine, and where that job begins."""
    story = Story().runs("." * 20)
    while not story.card().quarantined:
        start = len(story.attempts)
        story.runs("f")
    return story, start


def probe(gateway: Server, projects: list[str]) -> list[float]:
    story, start = nearly_quarantined()

    def publish(project: str, part: slice) -> None:
        own = [replace(a, project=project) for a in story.attempts[part] if a.test_id == TEST]
        gateway.publish(Batch(attempts=own))

    def held(project: str) -> bool:
        entries = gateway.get(project_path(project, "quarantine"))["entries"]
        return any(entry["test_id"] == TEST and entry["quarantined"] for entry in entries)

    def timed(project: str) -> float:
        assert not held(project)
        began = time.monotonic()
        publish(project, slice(start, None))
        wait_for(lambda: held(project), pause=0.03)
        return time.monotonic() - began

    for project in projects:
        publish(project, slice(start))
    # On a schedule: were each probe to wait for the last, a long stall would count only once.
    with ThreadPoolExecutor(len(projects)) as pool:
        probes = []
        for project in projects:
            probes.append(pool.submit(timed, project))
            time.sleep(PROBE_PAUSE)
    return [done.result() for done in probes]


@contextmanager
def steady(gateway: Server, jobs: Iterator[bytes], rate: float) -> Iterator[list[float]]:
    """Yields a list that then gets the rate that was really sent."""
    stopping, reached = threading.Event(), []

    def run() -> None:
        began = time.monotonic()
        for sent in count():
            if stopping.wait(max(began + sent * TESTS / rate - time.monotonic(), 0)):
                reached.append(sent * TESTS / (time.monotonic() - began))
                return
            send(gateway, next(jobs))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    yield reached
    stopping.set()
    thread.join()


def measure(name: str, gateway: Server) -> None:
    jobs = map(passing_jobs(), count())
    send(gateway.ready(), next(jobs))
    gateway.settle(workload.PROJECT)
    idle = probe(gateway, [f"idle-{n}" for n in range(PROBES // 5)])

    began = time.monotonic()
    for job in islice(jobs, FULL_LOAD_JOBS):
        send(gateway, job)
    gateway.settle(workload.PROJECT, 600)
    full = FULL_LOAD_JOBS * TESTS / (time.monotonic() - began)

    with steady(gateway, jobs, full / 2) as reached:
        loaded = probe(gateway, [f"loaded-{n}" for n in range(PROBES)])
    print(f"{name}: full load is {full:,.0f} attempts a second")
    for load, times in (("idle", idle), (f"at {reached[0]:,.0f} a second", loaded)):
        p95 = quantiles(times, n=20, method="inclusive")[-1]
        figures = f"median {median(times):.2f} s, p95 {p95:.2f} s (bar 2), most {max(times):.2f} s"
        print(f"  {load:<20} {figures}")


def main() -> None:
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        with Server(folder / "embedded") as server:
            measure("embedded", server)
        broker = stack.enter_context(Broker(folder / "kafka"))
        gateway, *_ = [
            stack.enter_context(Server(folder / only, "--kafka", broker.address, "--only", only))
            for only in ("gateway,history", "scorer", "quarantine,triage,notifier")
        ]
        measure("on Kafka", gateway)
