"""A toy service that shows any lost, repeated or reordered event, and a runtime around it."""

import sqlite3
import zlib
from contextlib import closing

import msgspec
from kafka import KafkaAdminClient

from flakeband.broker import Connection
from flakeband.events import Attempt, Finding, Suite
from flakeband.events.catalogue import TOPICS
from flakeband.policy import Policy
from flakeband.stored_state import StateFormat
from flakeband_services.runtime.cluster.shell import KafkaRuntime
from flakeband_services.runtime.cluster.topics import changelog_of
from flakeband_services.runtime.contract import Processor, Service, Sink, View
from flakeband_services.runtime.embedded.shell import LOG_FILE, EmbeddedRuntime
from flakeband_services.runtime.supervisor import Supervisor
from tools.oracle import changelog
from tools.servers import wait_for


def wipe(address):
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        # Their offsets go with them.
        if ours := [name for name in admin.list_topics() if not name.startswith("__")]:
            admin.delete_topics(ours)
        wait_for(lambda: all(name.startswith("__") for name in admin.list_topics()))


def attempt(number, test="t", **fields):
    given = {"project": "p", "job_id": "j", "status": "pass", "started_at": number} | fields
    return Attempt(attempt_id=str(number), test_id=test, **given)


class Tally(msgspec.Struct):
    test: str
    count: int = 0
    digest: int = 0
    alarm: int | None = None


def finding(name, summary, at=0):
    return Finding(finding_id=name, project="p", kind="incident", at=at, summary=summary)


def step(tally, event, policies):
    """Not idempotent, so that it is the runtime that must make each event count once."""
    if event.job_id == "drop":
        return None, []
    tally = tally or Tally(event.test_id)
    tally.count += 1
    tally.digest = zlib.crc32(event.attempt_id.encode(), tally.digest)
    tally.alarm = event.duration_ms or tally.alarm
    mode = policies(event.project, event.policy_version).mode
    return tally, [finding(f"{tally.test}#{tally.count}", f"{tally.digest} {mode}")]


def tick(tally, now, _policies):
    tally.alarm = None
    return [finding(f"{tally.test}#alarm", "rang", now)]


TALLY = Processor(
    "tally",
    "attempts",
    StateFormat("tally", Tally),
    step,
    snapshot=lambda tally, _: [Suite(project=tally.test, size=tally.count)],
    due=lambda tally: tally.alarm,
    tick=tick,
)


def expected_findings(attempts):
    tallies, findings = {}, set()
    for event in attempts:
        tallies[event.test_id], [made] = step(
            tallies.get(event.test_id), event, lambda *_: Policy()
        )
        findings.add((made.finding_id, made.summary))
    return findings


class Rig:
    def __init__(self):
        self.now = 1000
        self.written, self.viewed = [], {}
        self.sink_is_away = False
        self.refusals = 0
        self.log = self.supervisor = None

    def start(self, processor=TALLY):
        self.supervisor, self.viewed = Supervisor(), {}
        self.log = self.runtime(processor)
        sink = Sink("ledger", tuple(TOPICS), self.write)
        view = View(
            ("suites",), lambda suites: self.viewed.update({s.project: s.size for s in suites})
        )
        self.log.load([Service("toy", [processor], [sink], [view])])
        self.viewed_at_start = dict(self.viewed)
        self.log.start()
        return self.log

    def stop(self):
        if self.log:
            self.supervisor.stop()
            self.log.close()
        self.log = None

    def write(self, events):
        if self.sink_is_away:
            self.refusals += 1
            raise ConnectionError
        self.written += events

    def settle(self):
        wait_for(lambda: self.supervisor.failure or not self.log.pending())
        assert not self.supervisor.failure

    def seen(self, kind):
        return [event for event in self.written if isinstance(event, kind)]

    def findings(self):
        return {(found.finding_id, found.summary) for found in self.seen(Finding)}


class EmbeddedRig(Rig):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def stored_keys(self):
        with closing(sqlite3.connect(self.folder / LOG_FILE)) as db:
            return {key for (key,) in db.execute("SELECT key FROM states")}

    def runtime(self, _processor):
        return EmbeddedRuntime(self.folder, self.supervisor, lambda: self.now)


class KafkaRig(Rig):
    def __init__(self, address):
        super().__init__()
        self.address = address

    def stored_keys(self):
        return set(changelog(self.address, changelog_of(TALLY)))

    def runtime(self, processor):
        connection = Connection.to(self.address)
        return KafkaRuntime(
            connection, self.supervisor, lambda: self.now, [processor], {}, partitions=3
        )
