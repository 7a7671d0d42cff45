import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import click
import msgspec

from flakeband.cli.ci.job_options import context_options, echo_lines
from flakeband.cli.options import json_option
from flakeband.errors import FlakebandError
from flakeband.events import Result
from flakeband.reports.finding import find
from flakeband.reports.history import read_history
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.delivery.connection import Receipt
from flakeband.sidecar.gate.summary import inert, problem_lines
from flakeband.sidecar.intake import Inputs, Intake
from flakeband.sidecar.settings import Settings


@click.command()
@click.argument("paths", nargs=-1, required=True)
@json_option
@context_options
def parse(paths: tuple[str, ...], as_json: bool, **given: str | None) -> None:
    """Read reports and show what they hold; with --json, as history lines.

    PATHS are files, folders or globs. Nothing is sent.
    """
    intake = Intake(Context(Settings.of(**given)))
    inputs = intake.read(find(paths))
    results = all_results(inputs, intake)
    if as_json:
        encoder, out = msgspec.json.Encoder(), click.get_binary_stream("stdout")
        while lines := list(islice(results, 10_000)):
            out.write(encoder.encode_lines(lines))
        out.flush()
    else:
        echo_lines(describe(results))
    faults = [intake.redact(fault) for report in inputs.reports for fault in report.faults]
    echo_lines(problem_lines(inputs.notes + faults, Receipt(errors=inputs.errors)), err=True)
    if inputs.errors:
        sys.exit(FlakebandError.exit_code)


def all_results(inputs: Inputs, intake: Intake) -> Iterator[Result]:
    """A bad history gives no result, and joins `inputs.errors`."""
    for path in inputs.histories:
        try:
            for _ in read_history(path):
                pass
        except FlakebandError as error:
            inputs.errors.append(str(error))
        else:
            yield from intake.history(path)
    for results in intake.jobs(inputs):
        yield from results


def describe(results: Iterable[Result], examples: int = 20) -> Iterator[str]:
    counts: Counter[str] = Counter()
    tests = set()
    for result in results:
        counts[result.status] += 1
        tests.add(result.test_id)
        if result.status == "fail" and counts["fail"] <= examples:
            text = (result.error_message or result.stack_trace or "no text").partition("\n")[0]
            name = f"{inert(result.test_id)} (attempt {result.attempt or 1})"
            yield f"fail  {name}: {inert(text, 120)}"
    yield (
        f"{counts.total():,} attempts of {len(tests):,} tests: "
        f"{counts['pass']:,} passed, {counts['fail']:,} failed, {counts['skip']:,} skipped"
    )
