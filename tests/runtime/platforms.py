"""A whole platform as its users meet it: real `flakeband serve` processes, and the commands."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from click.testing import CliRunner

from flakeband.api.client import project_path
from flakeband.cli import main
from flakeband.events.lists import LIST_VERSION
from tools.kafka_broker import free_port
from tools.servers import Server, wait_for


class Platform:
    def __init__(self, folder, gateway, workers=(), broker=None):
        self.folder, self.gateway, self.workers, self.broker = folder, gateway, workers, broker
        self.environment = {
            "FLAKEBAND_URL": gateway.url,
            "FLAKEBAND_STATE_DIR": str(folder / "sidecar"),
            "FLAKEBAND_ACTOR": "@cart",
        } | (broker.environment if broker else {})

    def run(self, *words, code=0, **environment):
        done = CliRunner().invoke(
            main, list(map(str, words)), env=self.environment | environment, catch_exceptions=False
        )
        assert done.exit_code == code, done.output
        return done

    def lines(self, *words):
        return list(map(json.loads, self.run(*words, "--json").stdout.splitlines()))

    def publish(self, story, project, *options):
        history = story.write(self.folder / f"{project}.jsonl")
        self.run("publish", history, "--project", project, "--no-spool", *options)
        return self.gateway.settle(project)

    def get(self, project, route, **query):
        return self.gateway.get(project_path(project, route), **query)

    def listed(self, project):
        entries = self.get(project, "quarantine", version=LIST_VERSION)["entries"]
        return {entry["test_id"]: entry for entry in entries}


@contextmanager
def embedded(folder, *options):
    with Server(folder / "data", *options) as server:
        yield Platform(folder, server.ready())


@contextmanager
def _clickhouse(folder, certificates):
    port, password = free_port(), "p@ss:w/rd"
    command = [sys.executable, "-m", "tools.clickhouse_standin", f"--login=ci:{password}"]
    command += [f"--port={port}", "--data", folder / "ch", "--tls", certificates / "both.pem"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as process:
        try:
            address = f"ci:{quote(password, safe='')}@127.0.0.1:{port}"
            yield f"https://{address}/flakes?ca_cert={certificates / 'cert.pem'}"
        finally:
            process.kill()


@contextmanager
def cluster(folder, broker):
    """Two scorers on four partitions. Kafka and ClickHouse both want TLS and a login."""
    with ExitStack() as stack:
        clickhouse = stack.enter_context(_clickhouse(folder, broker.folder))

        def start(name, only, mechanism):
            settings = {
                "FLAKEBAND_CLICKHOUSE": clickhouse,
                "FLAKEBAND_KAFKA": broker.guarded_address,
                "FLAKEBAND_KAFKA_SASL_MECHANISM": mechanism,
                "FLAKEBAND_ONLY": only,
                "FLAKEBAND_PARTITIONS": "4",
            }
            return stack.enter_context(Server(folder / name, env=broker.environment | settings))

        gateway = start("data", "gateway", "PLAIN")
        workers = [
            start("one", "scorer,quarantine,notifier", "SCRAM-SHA-512"),
            start("two", "scorer,triage,history", "PLAIN"),
        ]
        held = "flakeband_assigned_partitions"
        wait_for(lambda: [w.metric(held, consumer="scorer") for w in workers] == [2, 2])
        platform = Platform(folder, gateway.ready(), workers, broker)
        platform.environment["FLAKEBAND_CLICKHOUSE"] = clickhouse
        yield platform
