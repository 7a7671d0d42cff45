"""The embedded server in this process, with a clock that tests can move."""

import time
from contextlib import ExitStack, closing, contextmanager
from itertools import count

import httpx
import msgspec
from click.testing import CliRunner
from msgspec.structs import replace

from flakeband.api.client import project_path
from flakeband.backtest import history_events
from flakeband.broker import Connection
from flakeband.cli import main
from flakeband.events import Batch, QuarantineList
from flakeband_services.gateway import service as gateway
from flakeband_services.history import service as history
from flakeband_services.quarantine import service as quarantine
from flakeband_services.runtime import web
from flakeband_services.runtime.clickhouse import Warehouse
from flakeband_services.runtime.embedded.shell import EmbeddedRuntime
from flakeband_services.runtime.supervisor import Supervisor
from flakeband_services.scorer import service as scorer
from flakeband_services.triage import service as triage

AWKWARD = "tests/a b.py::t[<img src=x onerror=alert(1)>|[bold]`'\"\\n%2F&#?@all 支付\x1b[31m]"


def until(look, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return found


class Stack:
    def __init__(self, directory, cleanup, kafka=None, **access):
        self.directory, self.ahead = directory, 0
        self._names = count(1)
        self.supervisor = supervisor = Supervisor()
        self.warehouse = cleanup.enter_context(closing(Warehouse(f"chdb://{directory}/history")))
        services = [scorer.build(), quarantine.build(), triage.build(directory / "models")]
        services.append(history.build(self.warehouse))
        self.log = cleanup.enter_context(closing(self._runtime(kafka, services)))
        service, self.app = gateway.build(self.log, self.warehouse, directory, self.clock, **access)
        self.log.load([*services, service])
        listener = cleanup.enter_context(web.bind("127.0.0.1", 0))
        self.url = self.page_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        cleanup.callback(supervisor.stop)
        self.log.start()
        web.serve_http(self.app, listener, supervisor)
        self.http = cleanup.enter_context(httpx.Client(base_url=self.url, timeout=60))

    def _runtime(self, kafka, services):
        if not kafka:
            return EmbeddedRuntime(self.directory, self.supervisor, self.clock)
        from flakeband_services.runtime.cluster.shell import KafkaRuntime  # Faust is slow to load

        processors = [processor for service in services for processor in service.processors]
        sinks = {sink.name: sink.topics for service in services for sink in service.sinks}
        connection = Connection.to(kafka)
        return KafkaRuntime(
            connection, self.supervisor, self.clock, processors, sinks, partitions=2
        )

    def clock(self):
        return time.time_ns() // 1_000_000 + self.ahead

    def project(self, story=None, name=None):
        made = Project(self, name or f"shop-{next(self._names)}")
        return made.publish(story) if story else made

    def settle(self):
        until(lambda: self.supervisor.failure or not self.log.pending())
        assert self.supervisor.failure is None

    def cli(self, *arguments):
        return CliRunner().invoke(main, [*map(str, arguments), "--url", self.url])


class Project:
    def __init__(self, stack, name):
        self.stack, self.name = stack, name
        self.path = project_path(name)

    def batch(self, story):
        results = [replace(result, project=self.name) for result in story.results]
        jobs = list(history_events(results, lambda _: QuarantineList(project=self.name)))
        return Batch(attempts=[a for job in jobs for a in job[0]], jobs=[job[1] for job in jobs])

    def publish(self, story):
        batch = story if isinstance(story, Batch) else self.batch(story)
        self.post("events", **msgspec.to_builtins(batch)).raise_for_status()
        self.stack.settle()
        return self

    def ask(self, route, **query):
        return self.stack.http.get(f"{self.path}/{route}", params=query)

    def get(self, route, **query):
        return self.ask(route, **query).raise_for_status().json()

    def post(self, route, **body):
        return self.stack.http.post(f"{self.path}/{route}", json=body)

    def order(self, route, test_id, **fields):
        return self.post(f"test/{route}", **{"test_id": test_id, "actor": "@cart"} | fields)

    def push(self, text):
        return self.stack.http.put(f"{self.path}/policy", json={"text": text, "actor": "@lead"})

    def cli(self, *arguments):
        return self.stack.cli(*arguments, "--project", self.name)


@contextmanager
def running(directory, **access):
    with ExitStack() as cleanup:
        yield Stack(directory, cleanup, **access)
