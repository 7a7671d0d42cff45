"""Release 1's command line, servers with a set clock, and the files that release 1 wrote."""

import json
import lzma
import os
import subprocess
import sys
import tarfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import msgspec
from confluent_kafka import Producer
from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import CommitFailedError

from tests.runtime.platforms import Platform
from tools.servers import Server, wait_for

COMMIT = "ee45902"
FIXTURES = Path(__file__).parent / "release1"
_WITH_CLOCK = """
import time
from flakeband.cli import main
from flakeband_services import assembly
began = time.monotonic()
assembly.clock = lambda: {start} + int((time.monotonic() - began) * 1000)
main()
"""


def server_at(moment, data, *options, env=None):
    """It keeps history for ever, since ClickHouse expires rows by the real date."""
    program = [sys.executable, "-c", _WITH_CLOCK.format(start=int(moment.timestamp() * 1000))]
    return Server(data, "--history-days=0", *options, env=env, program=program)


def path_of(source):
    """The variable with which Python finds the code unpacked in `source` before today's."""
    return {"PYTHONPATH": f"{source / 'libs'}{os.pathsep}{source / 'services'}"}


class OldCommands(Platform):
    """A platform as it is met by someone who has release 1, unpacked in `source`."""

    def __init__(self, source, folder, gateway):
        super().__init__(folder, gateway)
        self.environment |= path_of(source) | {"PATH": os.environ["PATH"]}

    def run(self, *words, code=0, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "flakeband", *map(str, words)],
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done


def unpack(name, folder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def recorded(name):
    return json.loads(lzma.decompress((FIXTURES / f"{name}.json.xz").read_bytes()))


class Topic(msgspec.Struct):
    # The key and value of each record, in each partition. A record's offset is its place here.
    partitions: list[list[tuple[bytes, bytes]]]
    compacted: bool
    # The consumer groups that had read it to its end.
    groups: list[str]


def recorded_topics():
    packed = lzma.decompress((FIXTURES / "kafka.msgpack.xz").read_bytes())
    return msgspec.msgpack.decode(packed, type=dict[str, Topic])


def fill_broker(address):
    """Put back, on an empty broker, the records and committed offsets of release 1's cluster."""
    topics, producer = recorded_topics(), Producer({"bootstrap.servers": address})
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        for name, topic in topics.items():
            configs = {"cleanup.policy": "compact" if topic.compacted else "delete"}
            options = {"num_partitions": len(topic.partitions), "configs": configs}
            admin.create_topics({name: options}, wait_for_metadata=True)
    for name, topic in topics.items():
        for number, records in enumerate(topic.partitions):
            for key, value in records:
                producer.produce(name, value, key, number)
    assert producer.flush(60) == 0
    producer.close()
    for name, topic in topics.items():
        ends = {
            TopicPartition(name, number): OffsetAndMetadata(len(records), "", -1)
            for number, records in enumerate(topic.partitions)
        }
        for group in topic.groups:
            wait_for(partial(_commit, address, group, ends), pause=0.5)


def _commit(address, group, offsets):
    """A group refuses this while it still counts a killed server among its members."""
    with (
        closing(KafkaConsumer(bootstrap_servers=address, group_id=group)) as consumer,
        suppress(CommitFailedError),
    ):
        consumer.commit(offsets)
        return True
    return False
