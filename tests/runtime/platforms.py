"""A whole platform as its users meet it: real `flakeband serve` processes, and the commands."""

import json
from contextlib import ExitStack, contextmanager

from click.testing import CliRunner

from flakeband.cli import main
from flakeband.sidecar.client import project_path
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
        return {entry["test_id"]: entry for entry in self.get(project, "quarantine")["entries"]}


@contextmanager
def embedded(folder, *options):
    with Server(folder / "data", *options) as server:
        yield Platform(folder, server.ready())


@contextmanager
def cluster(folder, broker):
    """Two scorers on four partitions. Every process needs TLS and a login, of either kind."""
    with ExitStack() as stack:

        def start(name, only, mechanism):
            settings = {
                "FLAKEBAND_KAFKA": broker.guarded_address,
                "FLAKEBAND_KAFKA_SASL_MECHANISM": mechanism,
                "FLAKEBAND_ONLY": only,
                "FLAKEBAND_PARTITIONS": "4",
            }
            return stack.enter_context(Server(folder / name, env=broker.environment | settings))

        gateway = start("data", "gateway,history", "PLAIN")
        workers = [
            start("one", "scorer,quarantine,notifier", "SCRAM-SHA-512"),
            start("two", "scorer,triage", "PLAIN"),
        ]
        held = "flakeband_assigned_partitions"
        wait_for(lambda: [w.metric(held, consumer="scorer") for w in workers] == [2, 2])
        yield Platform(folder, gateway.ready(), workers, broker)
