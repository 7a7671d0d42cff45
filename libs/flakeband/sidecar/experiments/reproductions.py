"""Record what it takes to reproduce each failure of a job, bounded and redacted."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from flakeband.events.attempts import Reproduction, Seed
from flakeband.reports.limits import MAX_OUTPUT, clip
from flakeband.sidecar.experiments.running_order import RunningOrder
from flakeband.sidecar.intake import Intake

MOST_FAILURES = 20
# Of the ids of earlier tests: for one failure, and for all of a job's.
ORDER_CHARACTERS, JOB_ORDER_CHARACTERS = 200_000, 500_000
_LINE = 2_000


def reproductions(
    command: Sequence[str], order: RunningOrder, intake: Intake
) -> dict[str, Reproduction]:
    """By the id that is published. Whether `output` may be sent is for the policy to say."""
    found, room, redact = {}, JOB_ORDER_CHARACTERS, intake.redact
    for case in [case for case in order.tests if case.status == "fail"][:MOST_FAILURES]:
        before = order.before(case.test_id)
        kept = _nearest(before, min(room, ORDER_CHARACTERS))
        room -= sum(map(len, kept))
        seeds = [
            Seed(name, seed)
            for name, seed in order.seeds.items()
            if name.partition(" ")[2] in ("", case.worker)
        ]
        found[intake.prefix + case.test_id] = Reproduction(
            name=clip(redact(case.name or ""), _LINE),
            command=clip(redact(shlex.join(command)), _LINE) or "",
            seeds=seeds,
            time_zone=_time_zone(),
            worker=case.worker,
            ran_before=[intake.prefix + each for each in kept],
            ran_before_count=len(before),
            output=redact(case.output)[-MAX_OUTPUT:] if case.output else None,
        )
    return found


def _nearest(test_ids: list[str], room: int) -> list[str]:
    start = len(test_ids)
    while start and (room := room - len(test_ids[start - 1])) >= 0:
        start -= 1
    return test_ids[start:]


def _time_zone() -> str | None:
    named = os.environ.get("TZ") or str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    return named[:100] or None
