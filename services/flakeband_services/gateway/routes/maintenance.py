"""Routes that look after the data: export, rebuilding, and dead letters."""

from typing import Annotated

from fastapi import HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse

from flakeband.api.answers import Page
from flakeband.api.maintenance import Dismissed, Place, RebuildStep, Rebuilt, Replay, Replayed
from flakeband.events import DeadLetter
from flakeband.events.terms import LAST_INSTANT
from flakeband_services.gateway.maintenance import export, letters, rebuild
from flakeband_services.gateway.routing import Routes
from flakeband_services.gateway.scope import PROJECT, InProject, Paged, ThePlatform

GZIP = "application/gzip"
LETTERS = "/api/v1/dead-letters"

reading, governing = Routes("read"), Routes("govern")


@reading.add("GET", f"{PROJECT}/export", returns=bytes, media_type=GZIP)
def export_history(
    scope: InProject, since: Annotated[int, Query(ge=0, le=LAST_INSTANT)] = 0
) -> Response:
    """The attempts of jobs that began at `since` or later, as gzipped history lines."""
    scope.platform.settle(0.5)
    return StreamingResponse(export.history_lines(scope, since), media_type=GZIP)


@governing.add("POST", f"{PROJECT}/rebuild")
def rebuild_cards(scope: InProject, body: RebuildStep) -> Rebuilt:
    """Score some tests again from history. Repeat with the answer's `after` until it is null."""
    return rebuild.step(scope, body.after)


@governing.add("GET", LETTERS)
def dead_letters(platform: ThePlatform, paging: Paged) -> Page[DeadLetter]:
    """Messages that were set aside and wait to be replayed or dismissed, without their values."""
    return letters.waiting(platform, paging)


@governing.add("GET", f"{LETTERS}/{{topic}}/{{partition}}/{{offset}}")
def dead_letter(
    platform: ThePlatform,
    topic: str,
    partition: Annotated[int, Path(ge=0, lt=2**31)],
    offset: Annotated[int, Path(ge=0, lt=2**63)],
) -> DeadLetter:
    """One letter, whole."""
    place = Place(topic, partition, offset)
    if found := letters.at_places(platform, [place]):
        return found[place]
    raise HTTPException(404, f"there is no dead letter at {place}")


@governing.add("POST", f"{LETTERS}/replay")
def replay_dead_letters(platform: ThePlatform, body: Replay) -> Replayed:
    """Send again those of the letters that can now be processed."""
    return letters.replay(platform, body.letters)


@governing.add("POST", f"{LETTERS}/dismiss")
def dismiss_dead_letters(platform: ThePlatform, body: Replay) -> Dismissed:
    """Give up on the letters. A test that has none left can be excused again."""
    return letters.dismiss(platform, body.letters)
