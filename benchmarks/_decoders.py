"""The scorer's baselines: consumers that only decode `attempts`.

They read each record whole with fastavro, or else in sections as the scorer does.
Each prints its events, seconds and CPU seconds, from its first event to its last.
"""

import json
import os
import sys
import tempfile
import time
from functools import cache
from io import BytesIO
from uuid import uuid4

import msgspec
from fastavro import parse_schema, schemaless_reader

from flakeband.events import Attempt, codec

kind, reading, address, wanted = *sys.argv[1:4], int(sys.argv[4])
seen, began = 0, (0.0, 0.0)


@cache
def schema_of(prefix: bytes):
    text = codec.schema_text(int.from_bytes(prefix))
    return parse_schema(json.loads(text, object_hook=codec.as_python_sees_it))


def decode_whole(value: bytes) -> Attempt:
    return msgspec.convert(schemaless_reader(BytesIO(value[5:]), schema_of(value[:5])), Attempt)


decode = {"whole": decode_whole, "sections": codec.decode}[reading]


def take(value: bytes) -> None:
    global seen, began
    decode(value)
    if (seen := seen + 1) == 1:
        began = time.monotonic(), time.process_time()
    elif seen == wanted:
        print(seen, time.monotonic() - began[0], time.process_time() - began[1], flush=True)
        os._exit(0)


def faust_agent() -> None:
    import asyncio

    import faust

    async def main() -> None:
        app = faust.App(
            uuid4().hex,
            broker=f"kafka://{address}",
            datadir=tempfile.mkdtemp(dir="."),
            key_serializer="raw",
            value_serializer="raw",
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

        @app.agent(app.topic("attempts"))
        async def decoder(stream):
            async for value in stream:
                take(value)

        await app.start()
        await asyncio.Event().wait()

    asyncio.run(main())


def quix_consumer() -> None:
    from quixstreams import Application

    app = Application(address, consumer_group=uuid4().hex, auto_offset_reset="earliest")
    app.dataframe(app.topic("attempts", value_deserializer="bytes")).update(take)
    app.run()


{"faust": faust_agent, "quix": quix_consumer}[kind]()
