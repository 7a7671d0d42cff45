"""From version 1 to version 2: the card's runs are recorded again, and its decisions carry over.

This builds today's types. Before those change again, it needs a frozen copy of them.
"""

import re
from collections import Counter
from zlib import crc32

import msgspec
from msgspec.structs import replace

from flakeband.events import Evidence
from flakeband.events.terms import DAY
from flakeband.scoring.history import editing, forgetting
from flakeband.scoring.history.model import Environment, History, OpenRun
from flakeband.scoring.history.recording import branch_hash, code_hash
from flakeband.scoring.history.runs import (
    DEFAULT_BRANCH_HASH,
    PASS,
    Error,
    ExcludedRun,
    Place,
    Position,
    RunFailure,
    RunId,
)
from flakeband.scoring.state import TestState
from flakeband.scoring.status import Goal, Grounds, Status
from flakeband.scoring.version_1.card import KEY_BYTES, Card, Fault, FullRun, PlainRun, Weighing

# The most that a policy can ask for.
_KEPT_DAYS = 90


def upgrade(data: bytes) -> bytes:
    card = msgspec.msgpack.decode(data, type=Card)
    history = _history(card)
    state = TestState(
        card.project,
        card.test_id,
        history,
        _status(card, history),
        sequence=card.sequence,
        suite_size=card.suite_size,
        policy_version=card.policy_version,
        owner=card.owner,
        test_file=card.test_file,
        backfill=card.backfill,
        commands=card.commands,
        former_ids=card.former_ids,
        renamed_to=card.renamed_to,
    )
    return msgspec.msgpack.encode(state)


def _history(card: Card) -> History:
    history = History(summaries=dict(card.summaries), fast_clocks=card.fast_clocks)
    for day in card.days:
        history.default_runs.add(day.number, _KEPT_DAYS, day.default_runs)
        history.branch_runs.add(day.number, _KEPT_DAYS, day.runs - day.default_runs)
        history.default_flaky.add(day.number, _KEPT_DAYS, day.default_flaky)
        history.branch_flaky.add(day.number, _KEPT_DAYS, day.flaky - day.default_flaky)
    _add_forgotten(history, card)
    for index, run in enumerate(card.runs):
        _add_run(history, card, run, card.keys[index * KEY_BYTES :][:4])
    for name, opened in card.open_runs.items():
        run, fault = opened.run, opened.run.fault
        history.open_runs[name[:8] + name[2 * KEY_BYTES :]] = OpenRun(
            run.at,
            opened.outcomes,
            list(_errors(fault)) if fault else [],
            excluded=run.excluded and run.excluded[0],
        )
    history.newest_at = max((run.at for run in card.runs), default=0)
    return history


def _environment(history: History, name: str) -> Environment:
    return history.environments.get(name) or editing.add_environment(history, name)


def _add_run(history: History, card: Card, run: PlainRun, key: bytes) -> None:
    where = card.places[run.place]
    env, versions = _environment(history, where.env), (where.model, where.data)
    place = Place(where.tier, where.board, where.ambiguous)
    run_id = RunId(key, branch_hash(run.branch), code_hash(run.commit, versions), place, versions)
    if not isinstance(run, FullRun):
        editing.add_pass(history, env, run_id, run.at, 1)
    elif run.excluded:
        editing.add_excluded(env, ExcludedRun(run.at, key, run.excluded[0]))
    elif run.fault:
        editing.add_failure(history, env, _failure(run, run.fault, run_id))
    else:
        editing.add_pass(history, env, run_id, run.at, run.last_attempt)


def _failure(run: FullRun, fault: Fault, run_id: RunId) -> RunFailure:
    return RunFailure(
        at=run.at,
        key=run_id.key,
        branch=run_id.branch,
        code=run_id.code,
        place=run_id.place,
        versions=run_id.versions or (None, None),
        default_branch=run_id.branch == DEFAULT_BRANCH_HASH,
        flaky=PASS in run.outcomes,
        outcomes=run.outcomes,
        attempts=run.attempts,
        last_attempt=run.last_attempt,
        errors=_errors(fault),
        job_id=fault.job_id,
        branch_name=fault.branch,
        commit_sha=fault.commit_sha,
        job_url=fault.job_url,
        clock_offset_ms=fault.clock_offset_ms,
    )


def _errors(fault: Fault) -> tuple[Error, ...]:
    return tuple(Error(signature, attempt) for signature, attempt in fault.signatures.items())


def _add_forgotten(history: History, card: Card) -> None:
    """Of its older runs, a card kept the number and some evidence.

    The evidence becomes failures again, spaced by as many passes as keep the noise rate.
    """
    counted = [run for run in card.runs if not (isinstance(run, FullRun) and run.excluded)]
    forgotten = card.counted_runs - len(counted)
    if forgotten <= 0 or not card.runs:
        return
    shares = Counter(card.places[run.place].env for run in card.runs)
    older: dict[str, dict[str, list[Evidence]]] = {name: {} for name in shares}
    for item in sorted(card.older_evidence, key=lambda item: item.at):
        older.setdefault(item.env_id, {}).setdefault(item.job_id, []).append(item)
    apart = sum(day.runs for day in card.days) // max(sum(day.noise for day in card.days), 1)
    for name, by_job in older.items():
        env, share = _environment(history, name), max(shares[name], 1) / len(card.runs)
        passes = max(round(apart * share) - 1, 1)
        _skip_passes(history, env, max(round(forgotten * share) - len(by_job) * (passes + 1), 1))
        for items in by_job.values():
            _add_evidence(history, card, env, items)
            _skip_passes(history, env, passes)
        for lane in env.default, env.branches:
            lane.pass_forgotten_at = lane.failure_forgotten_at = card.runs[0].at - 1


def _skip_passes(history: History, env: Environment, count: int) -> None:
    env.default.runs += count
    env.default.clean += count
    history.runs += count


def _add_evidence(history: History, card: Card, env: Environment, items: list[Evidence]) -> None:
    item, first = items[0], card.places[card.runs[0].place]
    branch = 0 if item.default_branch else crc32((item.branch or "").encode()) % 65_535 + 1
    versions, job = (first.model, first.data), crc32(item.job_id.encode())
    place = Place(first.tier, item.hardware_id)
    run_id = RunId(job.to_bytes(4), branch_hash(branch), code_hash(job, versions), place, versions)
    outcomes = "A." if item.kind == "proof" and item.passed_at == item.at else "A"
    run = FullRun(item.at, job, branch, 0, outcomes, None, None, len(outcomes), len(outcomes))
    signatures = {each.signature: each.attempt_id for each in items}
    fault = Fault(signatures, item.job_id, item.branch, item.commit_sha, item.job_url, None)
    failure = _failure(run, fault, run_id)
    editing.add_failure(history, env, failure)
    known = {"proof": {"passed_at": item.passed_at}, "blip": {"mended_at": item.passed_at}}
    env.failures = tuple(
        replace(each, **known.get(item.kind, {})) if each.key == failure.key else each
        for each in env.failures
    )
    if any(day.number == item.at // DAY for day in card.days):
        forgetting.count_by_day(history, failure, _KEPT_DAYS, -1)


def _status(card: Card, history: History) -> Status:
    weighing = card.weighing or Weighing()
    status = Status(
        band=card.band,
        band_since=card.band_since,
        rule=card.rule,
        score=card.score,
        settled_score=card.settled_score,
        score_since=card.score_since,
        diagnoses=tuple(weighing.causes),
        quarantined_since=card.quarantined_since,
        probation=card.probation,
        released_at=card.released_at,
        manual=card.manual,
        claim=card.claim,
        verdict=card.verdict,
    )
    if card.held:
        rule = card.rule if card.rule in ("score", "instability") else "evidence"
        noise = re.search(r"noise was (\d+) of (\d+)", card.held_why)
        status.grounds = Grounds(rule, sentence=card.held_why)
        if noise:
            status.grounds = Grounds("evidence", hits=int(noise[1]), runs=int(noise[2]))
    if card.held or card.released_at is not None:
        status.kept_evidence = tuple(item for e in weighing.excuses for item in e.evidence)
        status.kept_summaries = {excuse.signature: excuse.summary for excuse in weighing.excuses}
    if card.held or card.probation:
        concerned = history.failing_environments() or history.environments
        status.goals = {name: _goal(card, history, env) for name, env in concerned.items()}
    return status


def _goal(card: Card, history: History, env: Environment) -> Goal:
    """A card's streak was that of all its environments together."""
    streak = card.clean_streak * env.runs // max(history.runs, 1)
    start = env.position.plus(Position(default_clean=streak), -1)
    return Goal(card.release_streak or 0, start, env.newest_at)
