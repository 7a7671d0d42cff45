"""Break running servers under steady load, and check that they end as `replay` does."""

import random
import resource
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from flakeband.errors import UnavailableError
from flakeband.events import Batch
from flakeband.sidecar.delivery.kafka import KafkaTransport
from tools import workload
from tools.kafka_broker import Broker
from tools.oracle import Oracle
from tools.servers import Server, wait_for

JOBS_A_SECOND = 12


class Load:
    """Publishes job after job, each until it is acknowledged, by the first route that works."""

    tests = 60

    def __init__(self, *routes: Callable[[Batch], None]) -> None:
        self.oracle, self.refusals, self._routes = Oracle(), 0, routes
        self._batches = workload.batches(workload.results(self.tests))

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._publish, args=[stopping], daemon=True)
        thread.start()
        try:
            self.wait_for_jobs(5)
            yield
            self.wait_for_jobs(5)
        finally:
            stopping.set()
        thread.join()

    def wait_for_jobs(self, more: int) -> None:
        goal = self.oracle.jobs + more
        wait_for(lambda: self.oracle.jobs >= goal)

    def _publish(self, stopping: threading.Event) -> None:
        while not stopping.wait(1 / JOBS_A_SECOND):
            batch = next(self._batches)
            while not any(self._sent(route, batch) for route in self._routes):
                time.sleep(0.2)
            self.oracle.learn(batch)

    def _sent(self, route: Callable[[Batch], None], batch: Batch) -> bool:
        try:
            route(batch)
        except UnavailableError:
            self.refusals += 1
            return False
        return True


class Trial:
    def __init__(self, gateway: Server, servers: list[Server], load: Load, short: bool) -> None:
        self.gateway, self.servers, self.load, self._short = gateway, servers, load, short
        self._chance = random.Random(1)
        self.faults: list[str] = []

    @contextmanager
    def fault(self, name: str) -> Iterator[None]:
        """The short form checks only at the end: no later step can make up for a loss."""
        with self.load.running():
            yield
        click.echo(f"  {name}")
        if not self._short:
            self.check()

    def check(self) -> None:
        began, oracle = time.monotonic(), self.load.oracle
        self.gateway.settle(oracle.project)
        drained = time.monotonic() - began
        found = oracle.differences(self.gateway)
        for server in self.servers:
            server.check_alive()
        self.faults += found
        verdict = "\n    ".join(["FAILED", *found[:10]]) if found else "equal to replay"
        click.echo(
            f"    drained in {drained:.1f} s; {oracle.attempts:,} attempts, "
            f"{len(oracle.transitions)} transitions: {verdict}"
        )

    def kill(self, *servers: Server) -> None:
        """Once each is at work, which after an earlier kill means amid a backlog."""
        for server in servers:
            wait_for(server.consumed)
        time.sleep(self._chance.uniform(0, 0.3))
        for server in servers:
            server.stop(signal.SIGKILL)
            server.start()


def embedded(folder: Path, short: bool) -> list[str]:
    click.echo("embedded")
    with Server(folder / "embedded") as server:
        trial = Trial(server, [server], Load(server.ready().publish), short)
        kills = 2 if short else 8
        with trial.fault(f"kill -9, {kills} times"):
            for _ in range(kills):
                trial.kill(server)
        with trial.fault("no file can be written"), _full_disk(server):
            refused = trial.load.refusals
            wait_for(lambda: trial.load.refusals > refused + (5 if short else 50))
            server.get(f"/api/v1/projects/{workload.PROJECT}/quarantine")
        if short:
            trial.check()
        return trial.faults


@contextmanager
def _full_disk(server: Server) -> Iterator[None]:
    assert server.process
    pid = server.process.pid
    soft, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, hard))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))


def cluster(folder: Path, short: bool) -> list[str]:
    click.echo("on Kafka")
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(folder / "kafka"))

        def start(only: str) -> Server:
            options = "--kafka", broker.address, "--partitions", "4", "--only", only
            return stack.enter_context(Server(folder / only, *options))

        others = ["quarantine,triage,notifier"] if short else ["quarantine", "triage", "notifier"]
        servers = {only: start(only) for only in ["gateway,history", "scorer", *others]}
        gateway = servers["gateway,history"].ready()
        load = Load(gateway.publish, KafkaTransport(broker.address, timeout=3).send)
        trial = Trial(gateway, list(servers.values()), load, short)

        if short:
            with trial.fault("kill -9 of every service"):
                trial.kill(*servers.values())
        else:
            for only, server in servers.items():
                with trial.fault(f"kill -9 of {only}, 4 times"):
                    for _ in range(4):
                        trial.kill(server)
        with trial.fault("a worker joins and leaves"):
            joiner = start("scorer")
            wait_for(joiner.consumed)
            load.wait_for_jobs(10)
            assert joiner.stop() == 0, "".join(joiner.log)
        for how, away in (
            [(signal.SIGKILL, 0)] if short else [(signal.SIGTERM, 0), (signal.SIGKILL, 60)]
        ):
            with trial.fault(f"the broker gets {how.name}, and is restarted after {away} s"):
                broker.stop(how)
                time.sleep(away)
                broker.start()
        if not short:
            with trial.fault("history can write no file for 60 s"), _full_disk(gateway):
                time.sleep(60)
                assert gateway.metric("flakeband_consumer_retries_total", consumer="history")
                load.wait_for_jobs(2)
                gateway.get(f"/api/v1/projects/{workload.PROJECT}/quarantine")
        away = 1 if short else 60
        with trial.fault(f"history and gateway are away for {away} s; jobs go straight to Kafka"):
            gateway.stop()
            time.sleep(away)
            load.wait_for_jobs(2)
            gateway.start()
        if short:
            trial.check()
        return trial.faults


@click.command(help=__doc__)
@click.argument("runtimes", nargs=-1, type=click.Choice(["embedded", "kafka"]))
@click.option("--short", is_flag=True, help="Each kind of fault once, briefly.")
def main(runtimes: tuple[str, ...], short: bool) -> None:
    trials = {"embedded": embedded, "kafka": cluster}
    with tempfile.TemporaryDirectory(prefix="flakeband-chaos-") as folder:
        faults = [f for name in runtimes or trials for f in trials[name](Path(folder), short)]
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
