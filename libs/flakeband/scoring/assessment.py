"""The second stage of scoring: all that follows from a history, as one frozen value.

Only the environments that remember a failure have a say, so that legs in which the test always
passes change no decision.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from flakeband.events import Cause, Evidence, ScoreParts
from flakeband.events.terms import DAY
from flakeband.policy import EvidencePolicy, Policy
from flakeband.scoring.figures.score import score, score_parts
from flakeband.scoring.figures.window import Window, is_clean, window
from flakeband.scoring.findings import Facts, Findings, findings_of
from flakeband.scoring.history.forgetting import REMEMBERED_RUNS
from flakeband.scoring.history.model import Environment, History
from flakeband.scoring.history.runs import RunFailure
from flakeband.scoring.rules import diagnoses, first_failures
from flakeband.scoring.rules.evidence import Failures
from flakeband.scoring.rules.noise import NoiseRate, noise_rate, pooled
from flakeband.scoring.rules.witnesses import Standard

# A test that fails in at most this share of its runs flakes seldom.
SELDOM = 0.1
_AT = attrgetter("at")
_NO_FAILURE = ScoreParts()
_NO_KEYS: frozenset[bytes] = frozenset()


class Assessment(Struct, frozen=True, gc=False):
    # For the figures that only some policies and readers ask for.
    history: History
    failing: dict[str, Environment]
    findings: Findings
    # For each environment that has noise, and for them all.
    noise_rates: dict[str, NoiseRate]
    noise: NoiseRate
    # A rate is taken over this many runs at least.
    fewest_runs: int
    # Breaks and drifts.
    diagnoses: list[Cause]
    score_parts: ScoreParts
    score: float


def assess(
    history: History, kept: Sequence[Evidence], policy: Policy, earlier: Findings | None = None
) -> Assessment:
    """`kept` is the evidence behind standing excuses. `earlier` saves work and changes nothing."""
    failing = history.failing_environments()
    drifts, first_breaks, environments = {}, {}, []
    for name, env in failing.items():
        explained = _NO_KEYS
        if found := diagnoses.drift(env, name):
            drifts[name], explained = found[0], frozenset(run.key for run in found[1])
        if history.was_rerun:
            streaks = first_failures.breaks(env, policy)
            explained |= first_failures.no_evidence(env, streaks)
            if streaks and first_failures.goes_on(streaks[-1], env):
                first_breaks[name] = diagnoses.broken_since(streaks[-1][0], name)
        environments.append(_failures(name, env, explained, policy.evidence))
    fewest_runs = min(sum([env.runs for env in failing.values()]), policy.score.window)
    facts = Facts(
        tuple(environments),
        _forgotten(kept, failing, environments) if kept else (),
        _standard(history, failing, policy.evidence),
        policy.broken,
        trusting=policy.quarantine_on != "evidence",
    )
    findings = findings_of(facts, fewest_runs, earlier)
    rates = {
        name: noise_rate(found, failing[name].position, fewest_runs)
        for name, found in findings.noise.items()
    }
    breaks = [cause for cause in findings.breaks if cause.env_id not in drifts]
    if first_breaks:
        breaks = [*first_breaks.values(), *(c for c in breaks if c.env_id not in first_breaks)]
    parts = _NO_FAILURE
    if not is_clean(failing, policy.score):
        parts = score_parts(scored_window(history, failing, findings, policy), policy.score)
    return Assessment(
        history,
        failing,
        findings,
        rates,
        pooled(rates.values()),
        fewest_runs,
        [*drifts.values(), *breaks],
        parts,
        score(parts, policy.score),
    )


def scored_window(
    history: History, failing: dict[str, Environment], findings: Findings, policy: Policy
) -> Window:
    """Failures that the bench's clock explains are the bench's, and not the test's."""
    taken = window(history, failing, policy.score)
    if not findings.time_sync:
        return taken
    return [(name, own) for name, every in taken if (own := every.replace(diagnoses.SYNC, ""))]


def expired(env: Environment, policy: EvidencePolicy) -> int:
    """How many failures are too old to be evidence: both in days and in runs."""
    since = env.newest_at - policy.days * DAY
    if env.failures[0].at >= since:
        return 0
    by_runs = bisect_left(env.failures, env.runs - policy.runs, key=_runs_before)
    return min(bisect_left(env.failures, since, key=_AT), by_runs)


def _failures(
    name: str, env: Environment, explained: frozenset[bytes], policy: EvidencePolicy
) -> Failures:
    default, branches = env.default.complete_from, env.branches.complete_from
    last = env.failures[-1]
    return Failures(
        name,
        env.failures,
        expired(env, policy),
        max(default.runs if default else 0, branches.runs if branches else 0),
        default.default_runs if default else 0,
        env.position if not last.flaky and last.position.runs == env.runs - 1 else None,
        explained,
    )


def _forgotten(
    kept: Sequence[Evidence], failing: dict[str, Environment], environments: list[Failures]
) -> tuple[Evidence, ...]:
    """What the history still has is judged afresh, so a break can take its evidence back."""
    until = {}
    for each in environments:
        env = failing[each.env_id]
        last_expired = each.runs[each.expired - 1].at if each.expired else -1
        forgotten = env.default.failure_forgotten_at, env.branches.failure_forgotten_at
        until[each.env_id] = max(*forgotten, last_expired, each.runs[0].at - 1)
    return tuple([item for item in kept if item.at <= until.get(item.env_id, item.at)])


def _standard(
    history: History, failing: dict[str, Environment], policy: EvidencePolicy
) -> Standard:
    runs = recent_runs = recent_failures = 0
    for env in failing.values():
        runs += (own := env.runs)
        recent_runs += min(own, REMEMBERED_RUNS)
        recent_failures += len(env.failures)
        if own > REMEMBERED_RUNS:
            recent_failures -= bisect_left(env.failures, own - REMEMBERED_RUNS, key=_runs_before)
    thin = runs < policy.thin_runs
    seldom = not thin and recent_failures <= SELDOM * recent_runs
    return Standard(policy, thin, _runs_on_several_boards(history, failing), seldom)


def _runs_on_several_boards(history: History, failing: dict[str, Environment]) -> bool:
    """A flagged board can witness nothing, so it is not waited for."""
    boards = {place.board for place in history.places if place}
    if boards != {None}:
        boards.update([run.place.board for env in failing.values() for run in env.failures])
    return len(boards) > 1 and len(boards.difference([None], history.flagged_boards)) > 1


def _runs_before(run: RunFailure) -> int:
    return run.position.default_runs + run.position.branch_runs
