"""The lines of `replay --json`."""

from collections.abc import Iterator, Sequence
from typing import Any

from flakeband.backtest.summary import changes_quarantine
from flakeband.events import BandTransition, Event, Finding, Job
from flakeband.quarantine.gate import Ruling

_FINDING_TYPES = {"board_flagged": "hardware", "board_cleared": "hardware_cleared"}


def job_lines(job: Job, ruling: Ruling, outputs: Sequence[Event]) -> Iterator[dict[str, Any]]:
    """The gate's line, decided before the job was learned from, and then what it taught."""
    yield {
        "type": "gate",
        "project": job.project,
        "job_id": job.job_id,
        "blocking": list(dict.fromkeys(d.test_id for d in ruling.blocking)),
        "excused": list(dict.fromkeys(d.test_id for d in ruling.excused)),
        "rules": {d.test_id: d.rule for d in ruling.excused + ruling.blocking},
    }
    for output in outputs:
        if isinstance(output, BandTransition):
            yield from _transition_lines(output)
        elif isinstance(output, Finding):
            yield {
                "type": _FINDING_TYPES.get(output.kind, output.kind),
                "project": job.project,
                "job_id": job.job_id,
                "hardware_id": output.hardware_id,
                "why": output.summary,
            }


def _transition_lines(transition: BandTransition) -> Iterator[dict[str, Any]]:
    test = {
        "project": transition.project,
        "test_id": transition.test_id,
        "job_id": transition.job_id,
        "rule": transition.rule,
        "why": transition.why,
    }
    yield {
        "type": "transition",
        "from": transition.from_band,
        "to": transition.to_band,
        "sequence": transition.sequence,
        "score": transition.score,
        **test,
    }
    if changes_quarantine(transition):
        evidence = transition.evidence
        yield {
            "type": "quarantine",
            "quarantined": transition.quarantined,
            **test,
            "evidence": evidence,
        }
