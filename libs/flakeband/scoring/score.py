"""The score, which ranks urgency. It cannot tell a flake from a regression."""

from collections import Counter
from collections.abc import Iterable
from math import log2

from flakeband.events import ScoreParts
from flakeband.policy import ScorePolicy
from flakeband.scoring.card import PASS, Card, Run


def window(card: Card, policy: ScorePolicy) -> list[tuple[Run, str]]:
    """The last attempts, oldest first, as runs with those of their outcomes that are taken."""
    limit, room = policy.per_commit, policy.window
    shares = _shares(card, limit)
    taken: list[tuple[Run, str]] = []
    for run in reversed(card.runs):
        outcomes = run.outcomes
        if shares or run.attempts > limit:
            outcomes = outcomes[: shares.get(id(run), limit)]
        if outcomes and not run.excluded:
            taken.append((run, outcomes[-room:]))
            room -= len(outcomes)
            if room <= 0:
                break
    return taken[::-1]


def _shares(card: Card, limit: int) -> dict[int, int]:
    """How many attempts each run of a crowded commit gives, by the run's `id`.

    They are the commit's earliest, one from each job before any retry. Each environment has its
    own allowance, or a wide matrix would hide its last legs.
    """
    runs = card.runs
    commits = [run.commit for run in runs]
    if len(set(commits)) == len(commits):
        return {}
    attempts = Counter(commits)
    attempts.update([run.commit for run in runs if run.attempts > 1 for _ in run.outcomes[1:]])
    if max(attempts.values()) <= limit:
        return {}
    siblings: dict[tuple[int, str], list[Run]] = {}
    for run in runs:
        if attempts[run.commit] > limit and not run.excluded:
            siblings.setdefault((run.commit, card.places[run.place].env), []).append(run)
    shares: dict[int, int] = {}
    for crowd in siblings.values():
        if len(crowd) > 1:
            shares |= dict.fromkeys(map(id, crowd), 0)
            slots = sorted(
                (n, i) for i, r in enumerate(crowd[:limit]) for n in range(len(r.outcomes))
            )
            for _, index in slots[:limit]:
                shares[id(crowd[index])] += 1
    return shares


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
