"""Since when a case fails, and under which prompt."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from msgspec import Struct

from flakeband.errors import FlakebandError
from flakeband.sidecar.gate.summary import inert
from flakeband_skills.declarations.reading import suggestion
from flakeband_skills.results import Run


class Entry(Struct, kw_only=True):
    started_at: datetime
    commit: str | None
    source: str
    status: str
    fail_reason: str | None
    model: str
    data_version: str
    reasons: list[str]


def history_of(name: str, runs: list[Run]) -> list[Entry]:
    found = [(run, case) for run in runs for case in run.cases if name in (case.id, case.name)]
    if not found:
        known = sorted({case.id for run in runs for case in run.cases})
        raise FlakebandError(f"no real or recorded run has `{name}`; {suggestion(name, known)}")
    if len(names := sorted({case.name for _, case in found})) > 1:
        raise FlakebandError(f"several skills have `{name}`; say {' or '.join(names)}")
    return [
        Entry(
            started_at=run.started_at,
            commit=run.commit,
            source=run.source,
            status=case.status,
            fail_reason=case.fail_reason,
            model=case.samples[0].served_model or case.snapshot.model,
            data_version=case.snapshot.data_version,
            reasons=case.reasons,
        )
        for run, case in found
    ]


def history_lines(entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        status = "no answer" if entry.fail_reason == "ENV_ERR" else entry.status
        yield f"{status:<9} {entry.source:<8} {_setting(entry)}"
    answered = [entry for entry in reversed(entries) if entry.fail_reason != "ENV_ERR"]
    if not (streak := list(takewhile(lambda entry: entry.status == "fail", answered))):
        return
    yield f"Failing since {_setting(streak[-1])}"
    yield from (f"  why: {inert(reason)}" for reason in streak[0].reasons[:3])
    for passed in answered[len(streak) :][:1]:
        yield f"Last passed   {_setting(passed)}"
        if (was := passed.data_version) != (now := streak[-1].data_version):
            yield f"The prompt or tools changed: flakeband skills diff {was} {now}"


def _setting(entry: Entry) -> str:
    commit = (entry.commit or "none")[:10]
    when = f"{entry.started_at:%Y-%m-%d %H:%M}"
    return inert(f"{when}, commit {commit}, prompt {entry.data_version}, model {entry.model}")
