"""`flakeband dead-letters`: the messages that the server set aside."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

import click
import msgspec

from flakeband.api.answers import Page
from flakeband.api.client import Client
from flakeband.api.maintenance import Dismissed, Place, Replay, Replayed
from flakeband.api.words import moment, one_line
from flakeband.cli.options import echo_json, json_option, url_option
from flakeband.events import DeadLetter
from flakeband.events.codec import UndecodableError, decode

ROUTE = "/api/v1/dead-letters"
PAGE = 1000
SHOWN_BYTES = 2000
Done = TypeVar("Done", Replayed, Dismissed)


def _place(text: str) -> Place:
    if not (parts := re.fullmatch(r"([\w.-]+)/(\d{1,9})/(\d{1,18})", text.strip().lower())):
        raise click.BadParameter("write it as `list` does: TOPIC/PARTITION/OFFSET")
    return Place(parts[1], int(parts[2]), int(parts[3]))


def _place_of(letter: DeadLetter) -> Place:
    return Place(letter.topic, letter.partition, letter.offset)


def _waiting(client: Client) -> Iterator[DeadLetter]:
    offset: int | None = 0
    while offset is not None:
        answer = client.get(ROUTE, limit=PAGE, offset=offset)
        page = msgspec.json.decode(answer, type=Page[DeadLetter])
        yield from page.items
        offset = page.next_offset


def _line(letter: DeadLetter) -> str:
    key = (letter.key or b"no key")[:200].decode(errors="replace")
    return one_line(f"{_place_of(letter)}  {moment(letter.at)}  {key}: {letter.cause}")


@click.group()
def dead_letters() -> None:
    """List, show, replay or dismiss messages that the server could not process."""


@dead_letters.command("list")
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=100, show_default=True, help="0 shows all."
)
@url_option
@json_option
def list_letters(limit: int, url: str, as_json: bool) -> None:
    """List the letters that wait to be replayed or dismissed, each with its place and cause."""
    letters = list(islice(_waiting(Client(url)), limit or None))
    if as_json:
        echo_json(letters)
    else:
        click.echo("\n".join(map(_line, letters)) or "There are no dead letters.")


@dead_letters.command()
@click.argument("place", type=_place)
@url_option
@json_option
def show(place: Place, url: str, as_json: bool) -> None:
    """Show the message at PLACE. With --json, its key and value are whole, in Base64."""
    letter = msgspec.json.decode(Client(url).get(f"{ROUTE}/{place}"), type=DeadLetter)
    if as_json:
        echo_json(letter)
        return
    click.echo(_line(letter))
    value = letter.value or b""
    try:
        click.echo(one_line(msgspec.json.encode(decode(value)).decode()))
    except UndecodableError:
        click.echo(f"{len(value):,} bytes: {value[:SHOWN_BYTES]!r}")


@dead_letters.command()
@click.argument("places", nargs=-1, type=_place)
@url_option
@json_option
def replay(places: tuple[Place, ...], url: str, as_json: bool) -> None:
    """Send again the letters at PLACES, or all of them. Exits 1 if some still cannot be read."""
    client = Client(url)
    chosen = list(places or map(_place_of, _waiting(client)))
    pages = _send(client, "replay", chosen, Replayed)
    total = Replayed(sum(page.replayed for page in pages), _kept(pages))
    _report(total, f"Replayed {total.replayed:,} of {len(chosen):,}.", as_json)


@dead_letters.command()
@click.argument("places", nargs=-1, type=_place)
@click.option("--all", "everything", is_flag=True, help="Every letter that waits.")
@url_option
@json_option
def dismiss(places: tuple[Place, ...], everything: bool, url: str, as_json: bool) -> None:
    """Give up on the letters at PLACES. A test that has none left can be excused again."""
    if bool(places) == everything:
        raise click.UsageError("name the letters' places, or give --all")
    client = Client(url)
    chosen = list(dict.fromkeys(places or map(_place_of, _waiting(client))))
    pages = _send(client, "dismiss", chosen, Dismissed)
    total = Dismissed(sum(page.dismissed for page in pages), _kept(pages))
    _report(total, f"Dismissed {total.dismissed:,} of {len(chosen):,}.", as_json)


def _send(client: Client, action: str, places: list[Place], answer: type[Done]) -> list[Done]:
    bodies = [Replay(places[start : start + PAGE]) for start in range(0, len(places), PAGE)]
    return [
        msgspec.json.decode(client.send("POST", f"{ROUTE}/{action}", body), type=answer)
        for body in bodies
    ]


def _kept(pages: list[Done]) -> dict[str, str]:
    return {place: why for page in pages for place, why in page.kept.items()}


def _report(total: Done, summary: str, as_json: bool) -> None:
    if as_json:
        echo_json(total)
    else:
        for place, why in total.kept.items():
            click.echo(one_line(f"{place} stays: {why}"))
        click.echo(summary)
    sys.exit(int(bool(total.kept)))
