"""The score, which ranks urgency. It cannot tell a flake from a regression."""

from collections.abc import Iterable
from math import log2

from flakeband.events import ScoreParts
from flakeband.policy import ScorePolicy
from flakeband.scoring.figures.window import Window
from flakeband.scoring.history.runs import PASS


def score_parts(taken: Window, policy: ScorePolicy) -> ScoreParts:
    outcomes = "".join([letters for _, letters in taken])
    if not outcomes.strip(PASS):
        return ScoreParts()
    gap = trend = 0.0
    if len(dict(taken)) > 1:
        rates = pool_rates(taken, policy).values()
        gap = max(rates, default=0) - min(rates, default=0)
    if quarter := len(outcomes) // 4:
        trend = failure_rate(outcomes[-quarter:]) - failure_rate(outcomes[:quarter])
    return ScoreParts(failure_rate(outcomes), entropy(outcomes), gap, trend)


def score(parts: ScoreParts, policy: ScorePolicy) -> float:
    if not parts.failure_rate:
        return 0.0
    return round(
        policy.failure_rate_weight * parts.failure_rate
        + policy.entropy_weight * (1 - parts.entropy)
        + policy.environment_weight * parts.environment_gap
        + policy.trend_weight * max(parts.trend, 0),
        3,
    )


def failure_rate(outcomes: str) -> float:
    return (len(outcomes) - outcomes.count(PASS)) / len(outcomes)


def entropy(outcomes: str) -> float:
    """Of the failures' reasons, from 0 for one reason to 1 for an even spread."""
    failures = outcomes.replace(PASS, "")
    reasons = set(failures)
    if len(reasons) < 2:
        return 0.0
    shares = [failures.count(reason) / len(failures) for reason in sorted(reasons)]
    return -sum([share * log2(share) for share in shares]) / log2(len(shares))


def pool_rates(runs: Iterable[tuple[str | None, str]], policy: ScorePolicy) -> dict[str, float]:
    """The failure rate of each named pool that has enough runs."""
    pools: dict[str, list[str]] = {}
    for name, outcomes in runs:
        if name:
            pools.setdefault(name, []).append(outcomes)
    return {
        name: failure_rate("".join(pool))
        for name, pool in pools.items()
        if len(pool) >= policy.environment_runs
    }
