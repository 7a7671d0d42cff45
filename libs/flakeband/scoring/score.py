"""The score, which ranks urgency. It cannot tell a flake from a regression."""

from collections.abc import Iterable
from math import log2

from flakeband.events import ScoreParts
from flakeband.policy import ScorePolicy
from flakeband.scoring.card import PASS, Card, Run


def window(card: Card, policy: ScorePolicy) -> list[tuple[Run, str]]:
    """The last attempts, oldest first, as runs with those of their outcomes that are taken."""
    runs = card.runs
    commits = [run.commit for run in runs]
    taken: list[tuple[Run, str]] = []
    room = policy.window
    all_distinct = len(set(commits)) == len(commits)
    for run in reversed(runs):
        if run.excluded:
            continue
        if all_distinct:
            outcomes = run.outcomes[: policy.per_commit]
        else:
            outcomes = run.outcomes[: _share(card, commits, run, policy.per_commit)]
        if outcomes:
            taken.append((run, outcomes[-room:]))
            room -= len(outcomes)
            if room <= 0:
                break
    return taken[::-1]


def _share(card: Card, commits: list[int], run: Run, limit: int) -> int:
    """How many attempts the run gives: its commit's earliest, one from each job before any retry.

    Each environment has its own allowance, or a wide matrix would hide its last legs.
    """
    env = card.places[run.place].env
    siblings: list[Run] = []
    index = -1
    for _ in range(commits.count(run.commit)):
        index = commits.index(run.commit, index + 1)
        other = card.runs[index]
        if not other.excluded and card.places[other.place].env == env:
            siblings.append(other)
            if len(siblings) == limit:
                break
    if len(siblings) == 1:
        return limit
    slots = sorted((n, i) for i, r in enumerate(siblings) for n in range(len(r.outcomes)))
    return sum(siblings[i] is run for _, i in slots[:limit])


def score_parts(card: Card, taken: list[tuple[Run, str]], policy: ScorePolicy) -> ScoreParts:
    outcomes = "".join([letters for _, letters in taken])
    if not outcomes.strip(PASS):
        return ScoreParts()
    quarter = max(len(outcomes) // 4, 1)
    gap = 0.0
    if len({place.env for place in card.places}) > 1:
        rates = pool_rates(((card.places[r.place].env, o) for r, o in taken), policy).values()
        gap = max(rates, default=0) - min(rates, default=0)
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
