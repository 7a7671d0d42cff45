"""How flaky each test may be if the suite is to stay green."""

from collections.abc import Iterable
from math import expm1, log, prod


def budget(green: float, tests: int) -> float:
    """The flake rate p at which (1 − p)^tests equals the green-build target."""
    return -expm1(log(green) / max(tests, 1))


def derivation(green: float, tests: int) -> str:
    tests = max(tests, 1)
    allowed = budget(green, tests)
    return (
        f"1 − {green:g}^(1/{tests}) = {allowed:.3g}: if each of the {tests:,} tests that a build "
        f"runs flakes once in {1 / allowed:,.0f} runs, {green * 100:g}% of builds are green"
    )


def expected_green(rates: Iterable[float]) -> float:
    """The share of builds in which no test flakes, if tests flake independently."""
    return prod(1 - rate for rate in rates)
