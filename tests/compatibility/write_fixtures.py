"""Write `release1/` again with release 1's own code. Needs git's history, Java 17 and Maven.

python -m tests.compatibility.write_fixtures
"""

import gzip
import io
import json
import lzma
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import msgspec
from kafka import KafkaConsumer, TopicPartition

from flakeband.events import Batch, BoardLoad, Job
from tests.compatibility import story
from tests.compatibility.release import COMMIT, FIXTURES, OldCommands, Topic, path_of, server_at
from tools.kafka_broker import Broker
from tools.servers import wait_for

GROUPS = {"attempts": ["scorer"], "scorecards": ["quarantine"], "jobs": ["triage", "causes"]}
UNCOMPACTED = ("attempts", "jobs", "band-transitions", "findings", "dead-letters")


def tell_story(old):
    def publish(project, lines):
        old.run("publish", story.write(old.folder / "part.jsonl", lines), "--no-spool")
        old.gateway.settle(project)

    (old.folder / "policy.toml").write_text(story.POLICY)
    old.run("policy", "push", "policy.toml", "--project=shop")
    publish("shop", story.shop(story.BEFORE_ORDERS))
    until = (story.WRITTEN + timedelta(days=30)).date()
    causes = old.get("shop", "causes")["items"]
    broken = next(cause for cause in causes if "cart::broken" in cause["tests"])
    for order in (
        ["claim", "cart::claimed", "--reason=mine"],
        ["quarantine", "cart::held", "--signature=any", "--reason=known", f"--expires={until}"],
        ["verdict", "cart::on_probation", "fixed", "--root-cause=defect"],
        ["rename", "cart::old_name", "cart::new_name"],
        ["label", broken["cause_id"], "test_bug", "--reason=a stale fixture"],
    ):
        old.run(*order, "--project=shop")
    publish("shop", story.shop(story.AFTER_ORDERS))
    publish("lab", story.lab())
    wait_for(lambda: old.listed("shop")["cart::flaky"]["deadline"])


def overflow(old):
    """Two jobs whose sum of runs no count can hold. Release 1 stores it, and cannot start again."""
    for name in "ab":
        boards = [BoardLoad("rig-0", 2_000_000_000)]
        job = Job(job_key=name, project="huge", job_id=name, started_at=0, boards=boards)
        old.gateway.publish(Batch(jobs=[job]))
    old.gateway.settle("huge")


def write_embedded(source, work):
    data, sidecar = work / "data", work / "sidecar"
    with server_at(story.WRITTEN, data, env=path_of(source)) as server:
        old = OldCommands(source, work, server.ready())
        tell_story(old)
        made = old.run("token", "create", "ci", "--project=shop", "--scope=publish", "--data", data)
        answers = {"token": made.stdout.strip(), "url": server.url, "stored": story.answers(old)}
        old.run("backup", work / "backup.tar.gz", "--data", data)
        assert server.stop() == 0
        pack("data", data)
        old.run("publish", story.write(work / "late.jsonl", story.shop(story.SPOOLED)))
        pack("sidecar", sidecar)

        server.start().ready()
        old.run("publish", story.write(work / "late.jsonl", story.shop(story.SPOOLED)))
        answers["continued"] = story.answers(old)
    save("answers.json.xz", json.dumps(answers).encode())
    # The same members, without the name of whoever made them.
    with tarfile.open(work / "backup.tar.gz") as archive:
        archive.extractall(work / "backup", filter="data")
    (FIXTURES / "backup.tar.gz").write_bytes(gzip.compress(tar_of(work / "backup"), mtime=0))

    with server_at(story.WRITTEN, work / "huge", env=path_of(source)) as server:
        overflow(OldCommands(source, work, server.ready()))
        assert server.stop() == 0
    shutil.rmtree(work / "huge/history")
    pack("overflowed", work / "huge")


def write_kafka(source, work):
    with Broker(work / "broker") as broker:
        options = "--kafka", broker.address, "--partitions=2"
        with server_at(story.WRITTEN, work / "cluster", *options, env=path_of(source)) as server:
            old = OldCommands(source, work, server.ready())
            tell_story(old)
            save("kafka-answers.json.xz", json.dumps(story.answers(old)).encode())
            assert server.stop() == 0
        with closing(KafkaConsumer(bootstrap_servers=broker.address)) as consumer:
            names = sorted(name for name in consumer.topics() if not name.startswith("__"))
            topics = {name: read_topic(consumer, name) for name in names}
    save("kafka.msgpack.xz", msgspec.msgpack.encode(topics))


def read_topic(consumer, name):
    partitions = []
    for number in sorted(consumer.partitions_for_topic(name)):
        lane, records = TopicPartition(name, number), []
        consumer.assign([lane])
        consumer.seek(lane, 0)
        end = consumer.end_offsets([lane])[lane]
        while len(records) < end:
            records += consumer.poll(timeout_ms=200).get(lane, [])
        assert [record.offset for record in records] == list(range(end))
        partitions.append([(record.key, record.value) for record in records])
    groups = [f"flakeband-{group}" for group in GROUPS.get(name, [])]
    return Topic(partitions, name not in UNCOMPACTED, groups)


def tar_of(folder):
    def nameless(member):
        # A deep copy would copy the archive, and every member so far.
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.add(folder, ".", filter=nameless)
    assert str(folder.parent).encode() not in packed.getvalue(), f"{folder} names its own path"
    return packed.getvalue()


def pack(name, folder):
    save(f"{name}.tar.xz", tar_of(folder))


def save(name, content):
    (FIXTURES / name).write_bytes(lzma.compress(content))


def main():
    def archive(*paths):
        return subprocess.check_output(["git", "archive", COMMIT, *paths])

    # Committed, so that the tests need no history: CI's checkouts are often shallow.
    save("sidecar-source.tar.xz", archive("libs/flakeband", "schemas"))
    with tempfile.TemporaryDirectory() as folder:
        work, source = Path(folder), Path(folder, "source")
        with tarfile.open(fileobj=io.BytesIO(archive())) as packed:
            packed.extractall(source, filter="data")
        write_embedded(source, work)
        write_kafka(source, work)


if __name__ == "__main__":
    main()
