"""A broker that takes no record over 1 MB, as the tests' own does, and one that refuses."""

import random
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import msgspec
import pytest
from aiokafka import errors as async_errors
from fastapi import FastAPI
from fastapi.testclient import TestClient
from kafka import KafkaAdminClient, errors
from kafka import admin as kafka_admin
from kafka.admin import ConfigResource
from prometheus_client import REGISTRY

from flakeband.api.client import RefusedError
from flakeband.broker import Connection, refusal_reason
from flakeband.errors import FlakebandError
from flakeband.events import Batch, DeadLetter, Job, PolicyVersion, Suite
from flakeband.events.catalogue import key_of
from flakeband.events.codec import decode
from flakeband.events.lists import UsualRun
from flakeband.events.parts import PART_BYTES, PART_KEY, Split
from flakeband.sidecar.delivery.kafka import KafkaTransport
from flakeband.stored_state import StateFormat
from flakeband_services.runtime import refusals, supervisor, web
from flakeband_services.runtime.cluster import topic_settings, topics
from flakeband_services.runtime.cluster.clients import Clients, Record
from flakeband_services.runtime.cluster.sweeping import sweep
from flakeband_services.runtime.states import open_envelope
from tests.runtime.rig import TALLY, KafkaRig, Tally, attempt
from tools.oracle import changelog
from tools.servers import wait_for

LARGE = 1_200_000
# The sidecar compresses what it sends.
NOISE = random.Random(1).randbytes(20_000)


@pytest.fixture(autouse=True)
def _no_refusal_of_another_test(monkeypatch):
    monkeypatch.setattr(refusals.REFUSALS, "_last", {})


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("MessageSizeTooLargeError", "too_large"),
        ("TopicAuthorizationFailedError", "permission"),
        ("GroupAuthorizationFailedError", "permission"),
        ("UnsupportedSaslMechanismError", "login"),
        ("PolicyViolationError", "policy"),
        ("InvalidSessionTimeoutError", "setting"),
        ("NotEnoughReplicasError", None),
        ("NotLeaderForPartitionError", None),
        ("KafkaConnectionError", None),
    ],
)
def test_both_clients_errors_are_told_apart_alike(name, reason):
    assert [refusal_reason(getattr(each, name)()) for each in (errors, async_errors)] == [
        reason
    ] * 2


def test_a_refusal_stands_for_a_minute_after_it_was_last_met():
    now = [0.0]
    book = refusals.Refusals(lambda: now[0])
    book.note("policy", "no")
    now[0] = 59
    assert book.standing() == {"policy": "no"}
    now[0] = 61
    assert book.standing() == {}


@pytest.mark.parametrize(
    ("settings", "compacted", "named"),
    [
        ({}, True, None),
        ({"max.message.bytes": "40000000", "cleanup.policy": "compact"}, True, None),
        ({"cleanup.policy": "delete", "retention.ms": "-1"}, True, None),
        ({"max.message.bytes": "999999"}, False, "max.message.bytes"),
        ({"cleanup.policy": "compact,delete", "retention.ms": "5"}, True, "drops keys"),
        ({"cleanup.policy": "compact"}, False, "one event of each key"),
        ({"min.insync.replicas": "4"}, False, "min.insync.replicas"),
    ],
)
def test_a_setting_that_would_refuse_or_lose_events_is_named(settings, compacted, named):
    found = list(
        topic_settings.faults(settings, compacted=compacted, replicas=3, caps_in_sync=False)
    )
    assert [named in fault for fault in found] == [True] * bool(named)


def test_replication_that_does_not_outlast_a_broker_is_a_risk():
    def risks(replicas, in_sync, brokers):
        settings = {"min.insync.replicas": str(in_sync)}
        return len(list(topic_settings.risks(settings, replicas=replicas, brokers=brokers)))

    assert [risks(1, 1, 1), risks(3, 2, 3), risks(1, 1, 3), risks(3, 1, 3)] == [0, 0, 1, 1]


class Provider:
    """The admin client of a Kafka whose rules forbid some settings."""

    def __init__(self, forbidden):
        self.forbidden, self.made = forbidden, {}

    def list_topics(self):
        return []

    def create_topics(self, wanted, **_options):
        if any(self.forbidden in options["configs"] for options in wanted.values()):
            raise errors.PolicyViolationError(f"{self.forbidden} is not allowed")
        self.made |= wanted

    def describe_topics(self, names):
        return [{"name": name, "partitions": [{"replica_nodes": [1]}]} for name in names]


def test_a_provider_may_forbid_tuning_and_what_else_it_forbids_is_named():
    wanted, connection = {"suites": topics.Wanted(1, topics.COMPACTED)}, Connection(("h:1",))
    topics._ensure(provider := Provider("segment.ms"), connection, wanted)
    assert provider.made["suites"]["configs"] == {"cleanup.policy": "compact"}
    with pytest.raises(RefusedError, match=r"refused to create topic suites .*cleanup\.policy is"):
        topics._ensure(Provider("cleanup.policy"), connection, wanted)


class Hoard(Tally):
    ballast: bytes = b""


def hoard(state, event, policies):
    """Its state and its suite are as large as the attempt's duration says."""
    if event.job_id == "raises":
        raise ZeroDivisionError
    state = state or Hoard(event.test_id)
    assert state.ballast == filler(len(state.ballast))
    state.ballast = filler(event.duration_ms or 0)
    return TALLY.step(state, msgspec.structs.replace(event, duration_ms=0), policies)


def filler(size):
    """Text, in which a state's chunks find no boundary."""
    return (b"%d," % size * size)[:size]


def suite_of(state, _policies):
    usual = [UsualRun(env_id="e", skipped_tests=state.ballast)]
    return [Suite(project="p", sequence=state.count, size=state.count, usual_runs=usual)]


HOARD = replace(TALLY, state=StateFormat("tally", Hoard), step=hoard, snapshot=suite_of)


@pytest.fixture
def kafka_rig(broker):
    made = KafkaRig(broker.address)
    yield made
    made.stop()


@pytest.mark.kafka
def test_events_and_states_of_any_size_go_through_and_leave_no_parts_behind(kafka_rig):
    rig, long_id, sidecar = kafka_rig, "😀" * 65_536, KafkaTransport(kafka_rig.address, 30)
    log = rig.start(HOARD)

    def parts_in(topic):
        return sum(key.encode().startswith(PART_KEY) for key in changelog(rig.address, topic))

    policy = PolicyVersion(project="p", version=1, at=0, actor="a" * LARGE, text='mode = "block"')
    log.append([log.claim(policy)])
    job = Job(job_key="k", project="p", job_id="j", started_at=0, passed_tests=filler(LARGE))
    bad = attempt(2, long_id, job_id="raises", stack_trace="s" * LARGE)
    sidecar.send(Batch(attempts=[attempt(1, duration_ms=LARGE), bad], jobs=[job]))
    rig.settle()
    assert (rig.seen(Job), rig.seen(PolicyVersion)) == ([job], [policy])
    assert {summary.split()[1] for _, summary in rig.findings()} == {"block"}
    assert [decode(letter.value) for letter in rig.seen(DeadLetter)] == [bad]
    rig.stop()

    log = rig.start(HOARD)
    assert rig.viewed_at_start == {"p": 1}
    # What a writer leaves when it is killed before the head.
    log._clients.send([Record("suites", 0, *part) for part in Split.of(b"orphan").parts()])
    for number, size in (3, LARGE + PART_BYTES), (4, LARGE + 1):
        log.append([attempt(number, duration_ms=size, stack_trace="s" * LARGE)])
        wait_for(lambda number=number: rig.viewed == {"p": number - 1})
    # The writer has deleted its own three, and does not know of the two from before the restart.
    wait_for(lambda: parts_in("suites") == 2 + 1 + 2)
    sweep(log._clients, "suites", written_before=time.time_ns() // 1_000_000)
    assert parts_in("suites") == 2
    listing = sidecar.fetch_list("p")
    assert (listing.policy.mode, listing.usual_runs[0].skipped_tests) == (
        "block",
        filler(LARGE + 1),
    )


@pytest.mark.kafka
def test_a_chunk_that_a_killed_worker_stranded_goes_when_its_state_is_next_stored(kafka_rig):
    rig, states = kafka_rig, topics.changelog_of(HOARD)
    log, first = rig.start(HOARD), attempt(1, duration_ms=LARGE)
    log.append([first])
    rig.settle()
    key, stranded = key_of(first), f"/chunk/{'ab' * 12}/{key_of(first)}"
    partition = log._clients.partition_of(states, key.encode())
    value = msgspec.msgpack.encode((1, 0, None, b"hunter2"))
    log._clients.send([Record(states, partition, stranded.encode(), value)])
    rig.stop()

    rig.start(HOARD).append([attempt(2, duration_ms=LARGE)])
    rig.settle()
    assert rig.seen(DeadLetter) == []
    assert open_envelope(changelog(rig.address, states)[stranded]).dropped


@pytest.mark.kafka
def test_a_lasting_refusal_is_named_everywhere_and_loses_nothing(kafka_rig, monkeypatch):
    monkeypatch.setattr(supervisor, "LASTING_PAUSE", 0.2)
    rig, app = kafka_rig, FastAPI()
    web.add_probes(app, ["toy"])
    http, log = TestClient(app), rig.start(HOARD)
    states = topics.changelog_of(HOARD)

    def limit(size):
        with closing(KafkaAdminClient(bootstrap_servers=rig.address)) as admin:
            settings = {"max.message.bytes": str(size)}
            admin.alter_configs([ConfigResource("topic", t, settings) for t in ("jobs", states)])

    def start_fails():
        try:
            topics.ensure_topics(Connection.to(rig.address), [HOARD], 3, 7)
        except FlakebandError as error:
            return str(error).count("max.message.bytes is 5000") == 2 and str(error)

    assert http.get("/healthz").status_code == 200
    limit(5000)
    assert "topic jobs: " in wait_for(start_fails)
    log.append([attempt(1, duration_ms=20_000)])
    health = wait_for(lambda: (answer := http.get("/healthz")).status_code == 503 and answer)
    assert health.json()["reasons"] == ["too_large"]
    assert f"refused a write to topic {states}" in refusals.REFUSALS.standing()["too_large"]
    assert REGISTRY.get_sample_value("flakeband_log_refusing", {"reason": "too_large"}) == 1
    assert http.get("/readyz").status_code == 200

    job = Job(job_key="k", project="p", job_id="j", started_at=0, passed_tests=NOISE)
    with pytest.raises(refusals.LastingError, match=r"topic jobs .* max\.message\.bytes"):
        log.append([job])
    with pytest.raises(RefusedError, match=r"max\.message\.bytes"):
        KafkaTransport(rig.address).send(Batch(attempts=[], jobs=[job]))

    limit(1_000_000)
    rig.settle()
    assert (rig.viewed, rig.stored_keys()) == ({"p": 1}, {"p/t"})


@pytest.mark.kafka
def test_a_missing_permission_is_no_outage(broker, monkeypatch):
    for name, value in broker.environment.items():
        monkeypatch.setenv(name, value)
    connection = Connection.to(broker.guarded_address)
    jobs = kafka_admin.ResourcePattern(kafka_admin.ResourceType.TOPIC, "jobs")
    rule = "User:ci", "*", kafka_admin.ACLOperation.DESCRIBE, kafka_admin.ACLPermissionType.ALLOW
    job = Job(job_key="k", project="p", job_id="j", started_at=0)
    with ExitStack() as cleanup:
        admin = cleanup.enter_context(closing(KafkaAdminClient(bootstrap_servers=broker.address)))
        admin.create_acls([kafka_admin.ACL(*rule, jobs)])
        cleanup.callback(admin.delete_acls, [kafka_admin.ACLFilter(*rule, jobs)])
        admin.create_topics({"jobs": {"num_partitions": 1}}, wait_for_metadata=True)
        # It starts, though it may not read that topic's settings.
        counts = topics.ensure_topics(connection, [], 1, 7)
        clients = cleanup.enter_context(closing(Clients(connection, counts)))
        clients.connect()

        with pytest.raises(refusals.LastingError, match=r"write to topic jobs .* ACLs"):
            clients.send(clients.records_of([job]))
        with pytest.raises(RefusedError, match="ACLs"):
            KafkaTransport(broker.guarded_address).send(Batch(attempts=[], jobs=[job]))
    assert list(refusals.REFUSALS.standing()) == ["permission"]
