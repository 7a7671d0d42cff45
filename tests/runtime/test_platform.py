"""The same journeys through the embedded server and through a cluster. Each has its own project."""

import json
import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import pytest
from confluent_kafka import Producer

from benchmarks.worlds.generate import WORLDS, generate
from flakeband.events.codec import encode
from tests.builders import FAULT, TEST, quarantined, sound
from tests.runtime import platforms
from tests.runtime.rig import attempt, wipe
from tools.servers import FLAKEBAND, wait_for

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples/subscriber"
KAFKA = pytest.param("kafka", marks=pytest.mark.kafka)


@pytest.fixture(scope="module", params=["embedded", KAFKA])
def platform(request, tmp_path_factory):
    if request.param == "embedded":
        with platforms.embedded(tmp_path_factory.mktemp("embedded")) as made:
            yield made
    else:
        yield request.getfixturevalue("cluster")


@pytest.fixture(scope="module")
def cluster(running_broker, tmp_path_factory):
    wipe(running_broker.address)
    with platforms.cluster(tmp_path_factory.mktemp("cluster"), running_broker) as made:
        yield made


def essence(transitions):
    fields = "test_id", "sequence", "from", "to", "rule", "why", "score", "job_id"
    return sorted([transition[name] for name in fields] for transition in transitions)


def test_a_simulated_history_gives_the_transitions_of_replay(platform, tmp_path):
    generate(WORLDS["ci"], 1, tmp_path)
    history = tmp_path / "history.jsonl"
    history.write_bytes(b"".join(history.read_bytes().splitlines(keepends=True)[:50_000]))
    wanted = [line for line in platform.lines("replay", history) if line["type"] == "transition"]
    assert len(wanted) > 10

    platform.run("publish", history, "--project", "world", "--no-spool")
    summary = platform.gateway.settle("world")

    assert summary["attempts"] == history.read_bytes().count(b"\n")
    changes = [entry for entry in platform.gateway.transitions() if entry.project == "world"]
    assert len({(change.test_id, change.sequence) for change in changes}) == len(wanted)
    heard = platform.lines("subscribe", "--project=world", "--from-start", "--count", len(wanted))
    assert essence(heard) == essence(wanted)
    assert all(worker.consumed(consumer="scorer") > 5_000 for worker in platform.workers)


def test_a_hold_is_listed_follows_a_rename_and_lapses(platform):
    platform.publish(sound().runs("FFF", FAULT), "orders")
    hold = "--project=orders", "--signature=any", "--reason=known", "--expires"

    platform.run("quarantine", TEST, *hold, "1d")
    wait_for(lambda: platform.listed("orders")[TEST]["quarantined"])
    platform.run("rename", TEST, "renamed", "--project=orders")
    wait_for(lambda: list(platform.listed("orders")) == ["renamed"])
    assert platform.listed("orders")["renamed"]["quarantined"]

    platform.run("quarantine", "renamed", *hold, "2s")
    wait_for(lambda: not platform.listed("orders")["renamed"]["quarantined"])
    platform.gateway.settle("orders")
    assert "expire" in [entry["action"] for entry in platform.get("orders", "audit")["items"]]


def test_a_changed_policy_reaches_the_scorer(platform, tmp_path):
    policy = tmp_path / "policy.toml"
    platform.publish(quarantined(), "policy")
    assert platform.listed("policy")[TEST]["quarantined"]

    policy.write_text('[[tests]]\nmatch = "*test_total"\nnever_quarantine = true\n')
    platform.run("policy", "push", policy, "--project=policy")
    wait_for(lambda: not platform.listed("policy").get(TEST, {}).get("quarantined"))


def test_an_incident_becomes_a_finding(platform):
    story = sound(runs=5)
    story.job(dict.fromkeys(story.neighbours, "F"), "ConnectionError: the registry is down")
    platform.publish(story, "incident")

    findings = platform.get("incident", "findings")["items"]
    assert [found["tests"] for found in findings if found["kind"] == "incident"] == [30]
    assert not platform.listed("incident")


def test_an_export_carries_a_project_elsewhere_and_a_rebuild_changes_no_card(platform, tmp_path):
    story = quarantined().runs("f.", 'TimeoutError: "支付"\n\\', branch="change-1")
    platform.publish(story, "old")
    platform.run("export", "--project=old", "-o", tmp_path / "old.jsonl")

    platform.run("publish", tmp_path / "old.jsonl", "--project=old", "--no-spool")
    platform.run("publish", tmp_path / "old.jsonl", "--project=new", "--no-spool", "--backfill")
    platform.run("rebuild", "--project=new")

    for project in ("old", "new"):
        summary = platform.gateway.settle(project)
        assert (summary["attempts"], summary["jobs"]) == (len(story.attempts), story.jobs)
        card, wanted = platform.get(project, "test", id=TEST), story.card()
        assert (card["band"], card["strip"]) == (wanted.band, wanted.strip)
        assert [s["summary"] for s in card["signatures"]] == [s.summary for s in wanted.signatures]


def test_metrics_have_what_alerts_need_and_name_no_test(platform):
    platform.publish(quarantined(), "metrics")
    servers = [platform.gateway, *platform.workers]

    for service in ("gateway", "history", "notifier", "quarantine", "scorer", "triage"):
        assert any(server.metric("flakeband_service_up", service=service) for server in servers)
    wait_for(lambda: platform.gateway.metric("flakeband_log_up"))
    text = platform.gateway.client.get("/metrics").decode()
    assert 'flakeband_consumer_lag{consumer="scorer"}' in text
    assert 'flakeband_dead_letters_total{topic="attempts"}' in text
    assert all(b"test_total" not in server.client.get("/metrics") for server in servers)


def test_a_gate_learns_the_usual_run_of_its_suite(platform):
    story = quarantined()
    platform.publish(story, "usual", "--suite=web")
    story.results = story.results_of({TEST: "F", story.neighbours[0]: "s"}, branch="change")
    lines = story.write(platform.folder / "short.jsonl")
    routes = [[], ["--kafka", platform.broker.guarded_address]] if platform.broker else [[]]
    for route in routes:
        gate = "gate", lines, "--project=usual", "--suite=web", *route
        assert f"does not skip (web::{story.neighbours[0]})" in platform.run(*gate, code=1).output
        assert "1 excused" in platform.run(*gate, "--assume-complete").output


def test_an_export_keeps_the_suite_and_which_jobs_were_cut_short(platform):
    story = sound(runs=1).runs(".", cut_short=True)
    platform.publish(story, "exported", "--suite=web")
    lines = map(json.loads, platform.run("export", "--project=exported").stdout.splitlines())
    assert {(line["job_id"], line["suite"], line.get("cut_short")) for line in lines} == {
        ("job-1", "web", None),
        ("job-2", "web", True),
    }


@pytest.mark.kafka
def test_a_job_needs_no_gateway_and_garbage_stops_nothing(cluster):
    producer = Producer({"bootstrap.servers": cluster.broker.address})
    for partition in range(4):
        producer.produce("attempts", b"not Avro", b"direct/t", partition)
    astray = attempt(1, "astray", project="direct")
    producer.produce("attempts", encode(astray), b"a wrong key")
    assert producer.flush(60) == 0
    producer.close()
    story, direct = quarantined(), ["--kafka", cluster.broker.guarded_address]

    assert cluster.publish(story, "direct", *direct)["attempts"] == len(story.attempts)

    count = len(story.transitions())
    heard = cluster.lines(
        "subscribe", *direct, "--project=direct", "--from-start", "--count", count
    )
    assert [t["to"] for t in heard] == [t.to_band for t in story.transitions()]
    report = cluster.folder / "junit.xml"
    report.write_text('<testsuite name="s"><testcase name="t"/></testsuite>')
    [ruling] = cluster.lines("gate", report, *direct, "--project=direct")
    assert ruling["list"] == "server"
    assert sum(w.metric("flakeband_dead_letters_total") for w in cluster.workers) == 5

    [letters] = cluster.lines("dead-letters", "list")
    assert sum("framing" in letter["cause"] for letter in letters) == 4
    place = next("{topic}/{partition}/{offset}".format(**x) for x in letters if "key" in x["cause"])
    assert f"{place} " in cluster.run("dead-letters", "list").output
    assert '"test_id":"astray"' in cluster.run("dead-letters", "show", place).output
    assert "Replayed 1 of 5" in cluster.run("dead-letters", "replay", code=1).output
    assert cluster.gateway.settle("direct")["attempts"] == len(story.attempts) + 1
    assert len(*cluster.lines("dead-letters", "list")) == 4
    assert "already" in cluster.run("dead-letters", "replay", place, code=1).output
    assert "404" in cluster.run("dead-letters", "show", "jobs/0/99999", code=2).output
    assert "TOPIC/" in cluster.run("dead-letters", "show", "jobs", code=2).output


def assert_example_hears(platform, project, example, *arguments):
    story = quarantined()
    platform.publish(story, project)
    wanted = [
        {"key": f"{project}/{TEST}#{t.sequence}", "to": t.to_band, "why": t.why}
        for t in story.transitions()
    ]
    command = [sys.executable, EXAMPLES / example, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        patience = threading.Timer(120, process.kill)
        patience.start()
        ours = (x for x in map(json.loads, process.stdout) if x["key"].startswith(f"{project}/"))
        heard = list(islice(ours, len(wanted)))
        patience.cancel()
        process.kill()
    assert heard == wanted != []


def test_the_example_subscriber_hears_over_http(platform, tmp_path):
    assert_example_hears(platform, "http", "over_http.py", platform.gateway.url, tmp_path / "at")


@pytest.mark.kafka
def test_confluents_deserializer_reads_transitions_with_the_gateway_as_registry(cluster):
    addresses = cluster.broker.address, cluster.gateway.url
    assert_example_hears(cluster, "foreign", "over_kafka.py", *addresses)


@pytest.mark.kafka
def test_a_wrong_login_or_an_unknown_certificate_is_named(cluster, tmp_path):
    def start(*words, **wrong):
        return subprocess.Popen(
            [*FLAKEBAND, *words, "--kafka", cluster.broker.guarded_address],
            env=cluster.environment | {f"FLAKEBAND_KAFKA_{k}": v for k, v in wrong.items()},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    history = sound(runs=1).write(tmp_path / "history.jsonl")
    cases = [
        (start("serve", "--port=0", PASSWORD="hunter2"), 2, "refused the login"),
        (start("subscribe", PASSWORD="hunter2", SASL_MECHANISM="SCRAM-SHA-512"), 2, "the login"),
        (start("subscribe", CA_FILE=""), 75, "certificate verify failed"),
        (start("publish", history, "--json", PASSWORD="hunter2"), 2, '"spooled":31'),
    ]
    try:
        for process, code, words in cases:
            output, _ = process.communicate(timeout=90)
            assert (process.returncode, words in output) == (code, True), output
            assert "hunter2" not in output
    finally:
        for process, *_ in cases:
            process.kill()


@pytest.mark.kafka
def test_sql_logs_in_to_clickhouse_and_a_wrong_password_is_named(cluster):
    assert cluster.lines("sql", "SELECT currentDatabase() AS name") == [{"name": "flakes"}]
    wrong = cluster.environment["FLAKEBAND_CLICKHOUSE"].replace("ci:", "ci:hunter2")
    output = cluster.run("sql", "SELECT 1", "--clickhouse", wrong, code=75).output
    assert "refused the user" in output
    assert "hunter2" not in output
