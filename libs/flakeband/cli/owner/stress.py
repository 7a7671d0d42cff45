"""`flakeband stress`: repeat tests, and prove a fix."""

import re
import sys
import time
from typing import Any

import click
from msgspec.structs import replace

from flakeband.api.words import one_line
from flakeband.cli.options import echo_json
from flakeband.cli.owner.investigating import Investigator, WithTestCommand, say, shared_options
from flakeband.diagnosis import proof
from flakeband.diagnosis.model import Trial
from flakeband.errors import FlakebandError
from flakeband.events import Rate
from flakeband.sidecar.experiments.conditions import cpu_load
from flakeband.sidecar.experiments.repeating import repeat_and_rate

USUAL_TIMES = 100


def _seeds(_context: click.Context, _option: click.Parameter, given: list[str]) -> dict[str, str]:
    if bad := [text for text in given if not re.fullmatch(r".+=-?[0-9]{1,20}", text)]:
        raise click.BadParameter(f"{bad[0]!r} is not NAME=NUMBER, such as hash=7")
    return {name: seed for name, _, seed in (text.rpartition("=") for text in given)}


@click.command(cls=WithTestCommand)
@click.argument("names", metavar="TEST...", nargs=-1, required=True)
@click.option("--times", type=click.IntRange(1, 10**6), help=f"{USUAL_TIMES} by default.")
@click.option("--prove-fix", is_flag=True, help="Repeat it as it failed, as often as proof takes.")
@click.option("--after", multiple=True, metavar="TEST", help="Run this test first, each time.")
@click.option(
    "--seed", "seeds", multiple=True, callback=_seeds, metavar="NAME=N", help="Fix a seed."
)
@click.option("--load", is_flag=True, help="Keep every core busy meanwhile.")
@click.option("--one-process", is_flag=True, help="Repeat inside one process, whatever that does.")
@shared_options
def stress(
    names: tuple[str, ...],
    times: int | None,
    prove_fix: bool,
    after: tuple[str, ...],
    seeds: dict[str, str],
    load: bool,
    one_process: bool,
    time_limit: float,
    as_json: bool,
    **given: Any,
) -> None:
    """Repeat tests, and give each one's failure rate with its interval.

    \b
    flakeband stress tests/test_cart.py::test_total --times 200 -- pytest

    Exits 1 if any run failed, or if --prove-fix could not prove it. It excuses nothing.
    """
    deadline = time.monotonic() + time_limit
    investigator = Investigator(**given)
    found = investigator.find([*after, *names], time_limit)
    tests = list(dict.fromkeys(found[len(after) :]))
    trial = Trial(
        before=tuple(found[: len(after)]), seeds=seeds, load=load, one_process=one_process
    )
    answers = []
    if prove_fix:
        answers = [_prove(investigator, each, trial, times, deadline) for each in tests]
    else:
        rates = _repeat(investigator, tests, replace(trial, times=times or USUAL_TIMES), deadline)
        answers = [_answer(each, rates[each], proof.rate_sentence(rates[each])) for each in tests]
    runs, failures = (sum(answer[key] for answer in answers) for key in ("runs", "failures"))
    if as_json:
        echo_json({"runs": runs, "failures": failures, "tests": answers})
    for answer in [] if as_json else answers:
        click.echo(one_line(f"{answer['test_id']}: {answer['sentence']}"))
    if not failures and (unrun := [each["test_id"] for each in answers if not each["runs"]]):
        raise FlakebandError(one_line(f"{unrun[0]} never ran to a result; is it skipped?"))
    sys.exit(1 if failures or any(each.get("proven") is False for each in answers) else 0)


def _prove(
    investigator: Investigator, test_id: str, trial: Trial, times: int | None, deadline: float
) -> dict[str, Any]:
    detail = investigator.detail(test_id)
    if not detail or not (known := proof.known_rate(detail)):
        raise FlakebandError(
            one_line(f"no server knows a flake rate of {test_id}; use --times without --prove-fix")
        )
    recorded, diagnosis = investigator.recorded(test_id), detail.diagnosis
    kind = diagnosis.kind if diagnosis else None
    before, how = recorded.ran_before, "in the order that CI recorded"
    if diagnosis and kind in ("polluted", "needs_setup"):
        before, how = diagnosis.tests if kind == "polluted" else [], "after the tests that broke it"
    usable = [each for each in investigator.usable(before) if each != test_id]
    if trial.before or not usable:
        how = "after the given tests" if trial.before else "alone"
    elif len(usable) < len(before):
        how += f", less {len(before) - len(usable):,} that are gone or may not be repeated"
    how += ", with the recorded seeds" if recorded.seeds and not trial.seeds else ""
    trial = replace(
        trial,
        before=trial.before or tuple(usable),
        seeds={**recorded.seeds_by_name, **trial.seeds},
        time_zone=recorded.time_zone,
        load=trial.load or kind == "load",
        times=times or proof.runs_to_prove(known),
    )
    seen = _repeat(investigator, [test_id], trial, deadline)[test_id]
    sentence = proof.proof_sentence(seen, known, how)
    if seen.runs:
        investigator.tell_server(
            test_id, purpose="proof", sentence=sentence, runs=seen.runs, failures=seen.hits
        )
    sure = 0 if seen.hits else proof.sureness(known, seen.runs)
    return _answer(test_id, seen, sentence) | {"sureness": sure, "proven": sure >= 1 - proof.CHANCE}


def _repeat(
    investigator: Investigator, tests: list[str], trial: Trial, deadline: float
) -> dict[str, Rate]:
    experiment = investigator.experiment(trial, tests, deadline - time.monotonic())
    with cpu_load(trial.load):
        repeats = repeat_and_rate(
            investigator.lab,
            experiment,
            before=trial.before,
            progress=lambda done: say(f"{done:,} of {trial.times:,}"),
        )
    if repeats.stop:
        sys.exit(128 + repeats.stop)
    if repeats.timed_out:
        say("The time limit was reached; --time-limit sets it.")
    rates = {test_id: repeats.rate(test_id) for test_id in tests}
    if repeats.faults and not any(rate.hits for rate in rates.values()):
        raise FlakebandError(one_line(repeats.faults[0]))
    return rates


def _answer(test_id: str, seen: Rate, sentence: str) -> dict[str, Any]:
    figures = {"rate": seen.rate, "low": seen.low, "high": seen.high, "sentence": sentence}
    return {"test_id": test_id, "runs": seen.runs, "failures": seen.hits} | figures
