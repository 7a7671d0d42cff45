"""Replies that are kept: a recording beside the skill, and a cache of one day."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flakeband.errors import FlakebandError
from flakeband.reports.model import MalformedError
from flakeband.reports.text import load_json
from flakeband.sidecar.delivery.spool import write_durably
from flakeband_skills.declarations.plans import Skill, digest
from flakeband_skills.results import CaseResult, StoppedError
from flakeband_skills.runner.replies import Ask, Reply, Source

CACHE_SECONDS = 24 * 3600
_FILE = "recorded.json"


class _Recording(Struct):
    version: Literal[1]
    # By case, and then by request and sample.
    cases: dict[str, dict[str, Reply]]


class Recorded:
    def __init__(self, skills: Iterable[Skill]) -> None:
        self._recordings = {skill.name: _load(skill) for skill in skills}

    async def reply(self, ask: Ask) -> Reply:
        replies = self._recordings[ask.skill.name].cases.get(ask.plan.case.id, {})
        # A case that was recorded once, and now fails, meets the same reply in its next samples.
        if reply := replies.get(_key(ask, ask.sample)) or replies.get(_key(ask, 1)):
            return replace(reply, live=False)
        cause = "the request has changed since" if replies else "this case has none"
        advice = "record it with --source real --record"
        raise StoppedError("not_recorded", "a recorded reply", f"{cause}; {advice}")

    async def close(self) -> None:
        pass


class Recorder:
    def __init__(self, source: Source, skills: Iterable[Skill]) -> None:
        self._source = source
        self._recordings = [(skill, _load(skill)) for skill in skills]
        self._heard: dict[tuple[str, str], dict[str, Reply]] = {}

    async def reply(self, ask: Ask) -> Reply:
        reply = await self._source.reply(ask)
        heard = self._heard.setdefault((ask.skill.name, ask.plan.case.id), {})
        heard[_key(ask, ask.sample)] = replace(reply, live=False, retries=0)
        return reply

    async def close(self) -> None:
        await self._source.close()

    def save(self, results: list[CaseResult]) -> None:
        """A case that was not run to its end, or met an outage, keeps its older recording."""
        whole = {
            (result.skill, result.id)
            for result in results
            if all(sample.reason not in ("ENV_ERR", "TIMEOUT") for sample in result.samples)
        }
        for skill, recording in self._recordings:
            fresh = {
                c: r for (s, c), r in self._heard.items() if s == skill.name and (s, c) in whole
            }
            if fresh:
                recording.cases |= fresh
                text = msgspec.json.format(msgspec.json.encode(recording, order="sorted"), indent=1)
                (skill.folder / _FILE).write_bytes(text + b"\n")


class _Kept(Struct):
    at: float
    reply: Reply


class Cache:
    def __init__(
        self, source: Source, address: str, folder: Path, clock: Callable[[], float] = time.time
    ) -> None:
        self._source, self._address, self._folder, self._clock = source, address, folder, clock

    async def reply(self, ask: Ask) -> Reply:
        if not ask.plan.case.cache:
            return await self._source.reply(ask)
        path = self._folder / f"{digest([self._address, ask.body, ask.sample])}.v1.json"
        with suppress(OSError, msgspec.DecodeError):
            kept = msgspec.json.decode(path.read_bytes(), type=_Kept)
            if 0 <= self._clock() - kept.at < CACHE_SECONDS:
                return replace(kept.reply, live=False, retries=0)
        reply = await self._source.reply(ask)
        with suppress(OSError):  # a read-only home costs only the cache
            write_durably(path, msgspec.json.encode(_Kept(self._clock(), reply)))
        return reply

    async def close(self) -> None:
        await self._source.close()
        with suppress(OSError):
            for path in self._folder.glob("*.v1.json"):
                if self._clock() - path.stat().st_mtime > CACHE_SECONDS:
                    path.unlink()


def _key(ask: Ask, sample: int) -> str:
    return f"{digest(ask.body)[:16]}-{sample}"


def _load(skill: Skill) -> _Recording:
    path = skill.folder / _FILE
    try:
        return load_json(path, _Recording) if path.exists() else _Recording(1, {})
    except (MalformedError, OSError) as error:
        raise FlakebandError(f"{path}: {error}; delete it and record again") from error
