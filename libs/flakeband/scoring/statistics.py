"""The probability that the rules lean on."""

from functools import lru_cache
from math import comb, exp, lgamma, log, sqrt

from flakeband.events import Rate

TWO_SIDED_95 = 1.959964
ONE_SIDED_95 = 1.644854


def wilson(hits: int, runs: int, z: float) -> tuple[float, float]:
    if not runs:
        return 0.0, 1.0
    centre = hits + z * z / 2
    spread = z * sqrt(hits * (runs - hits) / runs + z * z / 4)
    scale = runs + z * z
    return (centre - spread) / scale if hits else 0.0, min((centre + spread) / scale, 1.0)


@lru_cache(maxsize=4096)  # tests that run together have the same counts
def rate(hits: int, runs: int, z: float = TWO_SIDED_95) -> Rate:
    low, high = wilson(hits, runs, z)
    return Rate(hits, runs, round(hits / runs, 6) if runs else 0.0, round(low, 6), round(high, 6))


def binomial_tail(hits: int, runs: int, chance: float) -> float:
    """The probability of `hits` or more in `runs` tries."""
    return sum(
        comb(runs, k) * chance**k * (1 - chance) ** (runs - k) for k in range(hits, runs + 1)
    )


def poisson_tail(hits: int, expected: float) -> float:
    """The probability of `hits` or more, where `expected` is the mean."""
    below = sum(exp(k * log(expected) - expected - lgamma(k + 1)) for k in range(hits))
    return max(1 - below, 0.0)


def fisher_tail(hits: int, runs: int, other_hits: int, other_runs: int) -> float:
    """The probability that so many of the hits, or more, fall in the first group by chance."""
    total = hits + other_hits
    ways = sum(
        comb(runs, k) * comb(other_runs, total - k) for k in range(hits, min(runs, total) + 1)
    )
    return ways / comb(runs + other_runs, total)
