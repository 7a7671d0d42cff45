"""`flakeband cluster`: group failures by likely cause."""

import sys
from collections import Counter
from pathlib import Path

import click
import msgspec

from flakeband.api.words import count, one_line
from flakeband.cli.ci.job_options import echo_lines
from flakeband.cli.options import json_option
from flakeband.failures.symptoms import error_line
from flakeband.learning.store import needs
from flakeband.reports.records import read_records
from flakeband.triage import clustering

MAX_FAILURES = 200_000
# HDBSCAN on cosine distances measures every pair.
MAX_EMBEDDED = 20_000
SHOWN_TESTS = 5


class _Failure(msgspec.Struct):
    test_id: str | int | None = None
    error_message: str | None = None
    stack_trace: str | None = None


@click.command()
@click.argument("failures", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["words", "embeddings"], case_sensitive=False),
    default="words",
    show_default=True,
    help="Embeddings need the ml extra.",
)
@click.option(
    "--encoder",
    default="sentence-transformers/all-MiniLM-L6-v2",
    show_default=True,
    help="The hub name or folder of the model that makes embeddings.",
)
@json_option
def cluster(failures: Path, method: str, encoder: str, as_json: bool) -> None:
    """Group failures by likely cause. Needs no server.

    FAILURES holds JSON lines with test_id, error_message and stack_trace. With --json, each
    comes back in order, with the number of its cluster.
    """
    limit = MAX_FAILURES if method == "words" else MAX_EMBEDDED
    rows = read_records(failures, _Failure, limit)
    texts = [(row.error_message, row.stack_trace) for row in rows]
    if method == "words":
        numbers = clustering.cluster(texts)
    else:
        numbers = needs("encoder", "ml").cluster_by_embeddings(texts, encoder)
    if as_json:
        lines = ({"test_id": r.test_id, "cluster": n} for r, n in zip(rows, numbers, strict=True))
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(lines))
        return
    members: dict[int, list[_Failure]] = {}
    for row, number in zip(rows, numbers, strict=True):
        members.setdefault(number, []).append(row)
    echo_lines([f"{count(len(rows), 'failure')} in {count(len(members), 'cluster')}"])
    for number, size in Counter(numbers).most_common():
        errors = Counter(error_line(row.error_message, row.stack_trace) for row in members[number])
        (error, _), *others = errors.most_common(3)
        names = [f"    also: {one_line(text)} ({times:,} of them)" for text, times in others]
        names += [f"    {one_line(str(row.test_id))}" for row in members[number][:SHOWN_TESTS]]
        more = [f"    and {size - SHOWN_TESTS:,} more"] if size > SHOWN_TESTS else []
        echo_lines(
            [
                f"cluster {number}, {count(size, 'failure')}: {one_line(error or 'no error text')}",
                *names,
                *more,
            ]
        )
