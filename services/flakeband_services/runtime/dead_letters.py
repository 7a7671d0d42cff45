"""Setting a message aside, so that the stream can go on."""

import structlog

from flakeband.events import DeadLetter, Event
from flakeband.events.catalogue import key_of, topic_of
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


def lacking_policy(event: Event, partition: int, offset: int, now: int) -> DeadLetter:
    """Scoring under another policy would be a guess; the letter can be replayed later."""
    return DeadLetter(
        topic=topic_of(event),
        partition=partition,
        offset=offset,
        at=now,
        cause=f"its policy version, {getattr(event, 'policy_version', 0)}, does not exist",
        key=key_of(event).encode(),
        value=encode(event),
    )
