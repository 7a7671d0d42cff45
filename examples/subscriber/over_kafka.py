"""Act on band transitions from Kafka. The gateway stands in for a schema registry.

pip install 'confluent-kafka[avro]'
python over_kafka.py 127.0.0.1:9092 http://127.0.0.1:8420
"""

import json
import sys

from confluent_kafka import Consumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationError


def act(change: dict) -> None:
    """Open a ticket, say. A transition may come twice: its key makes the second do nothing."""
    key = f"{change['project']}/{change['test_id']}#{change['sequence']}"
    print(json.dumps({"key": key, "to": change["to"], "why": change["why"]}), flush=True)


def follow(brokers: str, gateway: str) -> None:
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": gateway}))
    settings = {
        "bootstrap.servers": brokers,
        "group.id": "ticket-bot",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
    consumer = Consumer(settings)
    consumer.subscribe(["band-transitions"])
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        try:
            change = deserialize(message.value())
        except SerializationError as error:  # someone else wrote to the topic
            print(f"skipped offset {message.offset()}: {error}", file=sys.stderr)
            continue
        if not change["backfill"]:
            act(change)
        # Committed after acting, so a crash repeats a transition and never skips one.
        consumer.commit(message)


if __name__ == "__main__":
    follow(*sys.argv[1:])
