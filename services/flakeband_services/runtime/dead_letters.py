"""Setting a message aside, so that the stream can go on."""

import msgspec
import structlog

from flakeband.events import DeadLetter, Event, FailedKey
from flakeband.events.codec import encode
from flakeband_services.runtime import metrics
from flakeband_services.runtime.contract import Sink

logger = structlog.get_logger()


def reported_by(sink: Sink, processed: set[str]) -> set[str]:
    """The topics whose bad messages this sink sets aside, where other readers pass over them.

    Each needs one letter: from its topic's processor, or else from the sink that stores letters.
    """
    if "dead-letters" not in sink.topics:
        return set()
    return set(sink.topics) - processed - {"dead-letters"}


def set_aside(letter: DeadLetter) -> DeadLetter:
    """Count and log a letter that is about to be written."""
    metrics.DEAD_LETTERS.labels(letter.topic).inc()
    logger.warning(
        "dead letter",
        topic=letter.topic,
        partition=letter.partition,
        offset=letter.offset,
        cause=letter.cause,
    )
    return letter


def value_of(event: Event) -> bytes:
    try:
        return encode(event)
    except (OverflowError, ValueError):  # the embedded log takes some numbers that Avro does not
        return msgspec.msgpack.encode(event)


def failed_key(letter: DeadLetter) -> FailedKey:
    """The notice to gates and alerts that the letter's key lacks an event."""
    project, slash, test_id = (letter.key or b"").decode().partition("/")
    return FailedKey(
        project=project,
        test_id=test_id if slash else None,
        topic=letter.topic,
        partition=letter.partition,
        offset=letter.offset,
        at=letter.at,
    )
