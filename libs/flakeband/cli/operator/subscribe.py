"""`flakeband subscribe`: band transitions as JSON lines."""

import time
from collections.abc import Iterator

import click
import msgspec

from flakeband.api.client import Client
from flakeband.cli.options import echo_json, json_option, project_option, url_option
from flakeband.errors import UnavailableError
from flakeband.events import BandTransition, Event

WAIT_SECONDS = 5


class Page(msgspec.Struct):
    transitions: list[BandTransition]
    cursor: str


@click.command()
@url_option
@click.option(
    "--kafka",
    envvar="FLAKEBAND_KAFKA",
    show_envvar=True,
    metavar="HOST:PORT,…",
    help="Read the topic itself, not the server.",
)
@project_option
@click.option("--from-start", is_flag=True, help="Begin with the oldest transition that is kept.")
@click.option("--count", type=click.IntRange(1), help="Stop after this many.")
@json_option
def subscribe(
    url: str,
    kafka: str | None,
    project: str | None,
    from_start: bool,
    count: int | None,
    as_json: bool,
) -> None:
    """Print band transitions as JSON lines, as they happen, of every project or of one."""
    events: Iterator[Event]
    if kafka:
        from flakeband.sidecar.delivery.kafka import KafkaTransport

        events = KafkaTransport(kafka).follow("band-transitions", project, from_start=from_start)
    else:
        events = _from_server(Client(url), project, from_start)
    newest: dict[tuple[str, str], int] = {}
    printed = 0
    for event in events:
        assert isinstance(event, BandTransition)
        # A worker that took over from a killed one repeats its last transitions.
        if event.sequence > newest.get((event.project, event.test_id), -1):
            newest[event.project, event.test_id] = event.sequence
            echo_json(event)
            if (printed := printed + 1) == count:
                return


def _from_server(client: Client, project: str | None, from_start: bool) -> Iterator[Event]:
    def page(cursor: str | None, wait: int) -> Page:
        body = client.get("/api/v1/transitions", cursor=cursor, project=project, wait=wait)
        return msgspec.json.decode(body, type=Page)

    # A server that is away from the first is more likely a wrong address, so that is an error.
    latest, away = page("" if from_start else None, 0), False
    yield from latest.transitions
    while True:
        try:
            latest, away = page(latest.cursor, WAIT_SECONDS), False
        except UnavailableError as error:
            if not away:
                click.echo(f"flakeband: {error}; waiting for it", err=True)
            away = True
            time.sleep(1)
        else:
            yield from latest.transitions
