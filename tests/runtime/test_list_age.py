"""A cluster's list lapses while events wait for a scorer that is down, and only then."""

import time

import pytest
from confluent_kafka import Producer

from flakeband.events import Excuse, QuarantineEntry
from flakeband.events.catalogue import key_of, topic_of
from flakeband.events.codec import encode
from flakeband.events.terms import HOUR
from flakeband.failures.signature import signature
from tests.runtime.rig import attempt
from tests.sidecar.stage import FLAKE, FLAKY, answer, junit
from tools.servers import Server, wait_for

pytestmark = pytest.mark.kafka


def test_the_list_lapses_until_the_scorer_is_back(broker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.xml").write_text(junit(flaky=FLAKE))

    def sent_hours_ago(hours, event):
        at = int(time.time() * 1000) - hours * HOUR
        producer = Producer({"bootstrap.servers": broker.address})
        producer.produce(topic_of(event), encode(event), key_of(event), timestamp=at)
        assert producer.flush(60) == 0
        producer.close()

    def serve(only):
        return Server(tmp_path / only, "--kafka", broker.address, "--only", only, "--partitions=1")

    def gates():
        ways = ("--url", gateway.url), ("--kafka", broker.address)
        return [answer("gate", "a.xml", "--project=p", *way) for way in ways]

    def listing():
        return gateway.get("/api/v1/projects/p/quarantine", version=2)

    with serve("gateway,history") as gateway:
        gateway.ready()
        entry = QuarantineEntry(project="p", test_id=FLAKY, sequence=1, at=0, band="orange")
        entry.quarantined = True
        entry.excuses = [Excuse(signature=signature(FLAKE, FLAKE), why="proved twice")]
        sent_hours_ago(3, entry)
        wait_for(lambda: listing()["entries"])
        assert [summary["excused"] for summary in gates()] == [[FLAKY]] * 2

        gateway.stop()
        sent_hours_ago(2, attempt(1))
        gateway.start().ready()
        assert (listing()["age_seconds"] // 3600, listing()["entries"]) == (2, [])
        for summary in gates():
            assert summary["blocking"] == [FLAKY]
            assert "minutes behind" in summary["warnings"][0]

        with serve("scorer,quarantine"):
            wait_for(lambda: not listing()["age_seconds"])
            assert [summary["excused"] for summary in gates()] == [[FLAKY]] * 2
