"""`flakeband diagnose`: find why a test flakes."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from flakeband.api.words import count, one_line
from flakeband.cli.options import echo_json
from flakeband.cli.owner.investigating import Investigator, WithTestCommand, say, shared_options
from flakeband.diagnosis.model import Diagnosis, Subject, Tally, Trial
from flakeband.diagnosis.orders import orders_to_try
from flakeband.diagnosis.search import next_step, unfinished
from flakeband.sidecar.experiments.conditions import cpu_load, files_in

# The two ends of the day, an offset that is no whole hour, and one with summer time.
TIME_ZONES = (
    "UTC",
    "Pacific/Kiritimati",
    "Pacific/Pago_Pago",
    "Asia/Kathmandu",
    "America/New_York",
)


@click.command(cls=WithTestCommand)
@click.argument("test")
@shared_options
def diagnose(test: str, time_limit: float, as_json: bool, **given: Any) -> None:
    """Find why a test flakes: other tests, the hash seed, the time zone, CPU load, or chance.

    \b
    flakeband diagnose tests/test_cart.py::test_total -- pytest

    Ends with one sentence, and a command that reproduces the failure. It excuses nothing.
    """
    deadline = time.monotonic() + time_limit
    investigator = Investigator(**given)
    [test_id] = investigator.find([test], time_limit)
    found, history, commands = _search(investigator, _subject(investigator, test_id), deadline)
    results = [failed for _, tally in history for failed in tally.failed]
    answer = {
        "kind": found.kind,
        "tests": list(found.tests),
        "sentence": found.sentence,
        "reproduce": investigator.shell_command(found.failing, test_id),
        "runs": len(results),
        "failures": sum(results),
    }
    if results:
        investigator.tell_server(test_id, purpose="diagnosis", **answer)
    if as_json:
        answer["tests"] = [investigator.intake.prefix + each for each in found.tests]
        echo_json(answer | {"files": found.files, "commands": commands})
        return
    click.echo(one_line(found.sentence))
    purpose = "To try more often" if found.kind == "not_reproduced" else "To reproduce"
    click.echo(f"{purpose}: {answer['reproduce']}")


def _subject(investigator: Investigator, test_id: str) -> Subject:
    lab, recorded = investigator.lab, investigator.recorded(test_id)
    [case] = lab.order.cases([test_id])
    own = {test_id, *lab.along([test_id])}
    beside = [
        c.test_id for c in lab.order.tests if c.worker == case.worker and c.test_id not in own
    ]
    others = investigator.usable(beside)
    if left_out := len(beside) - len(others):
        say(f"Leaving out {count(left_out, 'test')} that the policy does not allow to be repeated.")
    seeds = ({"hash": "0"} if lab.rerun_command else {}) | lab.seeds | recorded.seeds_by_name
    orders = orders_to_try(
        recorded=[each for each in investigator.usable(recorded.ran_before) if each not in own],
        # A runner that takes no order may shuffle, so that any test can come first.
        before=investigator.usable(lab.before(test_id)) if lab.orders else others,
        others=others,
        seeds=seeds,
        shuffle_seed=lab.driver.shuffle_seed(case) if lab.driver else None,
    )
    zones = tuple(dict.fromkeys(filter(None, (recorded.time_zone, *TIME_ZONES))))
    return Subject(test_id=test_id, seeds=seeds, orders=orders, time_zones=zones)


def _search(
    investigator: Investigator, subject: Subject, deadline: float
) -> tuple[Diagnosis, list[tuple[Trial, Tally]], int]:
    history: list[tuple[Trial, Tally]] = []
    commands, files = 1, files_in(Path.cwd())
    while isinstance(trial := next_step(subject, history), Trial):
        tests, left = [*trial.before, subject.test_id], deadline - time.monotonic()
        with cpu_load(trial.load):
            seen = investigator.lab.run(investigator.experiment(trial, tests, left))
        if seen.stop:
            sys.exit(128 + seen.stop)
        earlier, files = files, files_in(Path.cwd())
        changed = tuple(name for name, version in files.items() if earlier.get(name) != version)
        failed = tuple(case.status == "fail" for case in seen.attempts[subject.test_id])
        history.append((trial, Tally(failed, changed)))
        commands += seen.commands
        say(f"{trial.how}: failed {sum(failed)} of {len(failed)}")
        if seen.timed_out or (seen.faults and not failed and not trial.before):
            why = "the time limit was reached" if seen.timed_out else seen.faults[0]
            return unfinished(subject, history, why), history, commands
    return trial, history, commands
