"""Narrow the tests that ran before a test down to those that change its result."""

from msgspec.structs import replace

from flakeband.diagnosis.model import Search, Trial


def narrow(order: Trial, fails: bool) -> Search[tuple[str, ...]]:
    """A set from which no test can be left out, given that the whole order has this result.

    Halving finds the shortest start of the order that still has it. The last test of that start
    is needed, and any others come before it. One culprit among n takes log2(n) + 1 trials.
    """
    needed: tuple[str, ...] = ()
    rest = order.before
    while rest:
        too_few, enough = 0, len(rest)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if (yield from _shows(order, rest[:middle] + needed, fails)):
                enough = middle
            else:
                too_few = middle
        needed, rest = (rest[enough - 1], *needed), rest[: enough - 1]
        if rest and (yield from _shows(order, needed, fails)):
            break
    return needed


def _shows(order: Trial, before: tuple[str, ...], fails: bool) -> Search[bool]:
    tally = yield replace(order, before=before, how=f"after {len(before):,} of those tests")
    return tally.failed == (fails,)
