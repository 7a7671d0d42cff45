"""The orders in which to try a test."""

from collections.abc import Mapping, Sequence
from random import Random

from flakeband.diagnosis.model import Trial

_SHUFFLES = 3


def orders_to_try(
    *,
    recorded: Sequence[str],
    before: Sequence[str],
    others: Sequence[str],
    seeds: Mapping[str, str],
    shuffle_seed: str | None,
) -> tuple[Trial, ...]:
    """`shuffle_seed` names the only means of reordering, for a runner that takes no order.

    Other orders matter since a later test can undo what the culprit did.
    """
    tried = [
        ("in the order that CI recorded", recorded, seeds),
        ("in its suite's order", before, seeds),
    ]
    for number in range(1, 2 * _SHUFFLES + 1) if shuffle_seed else ():
        tried.append(("in a shuffled order", others, {**seeds, str(shuffle_seed): str(number)}))
    if not shuffle_seed:
        tried.append(("after all other tests", others, seeds))
        tried.append(("after all other tests, reversed", others[::-1], seeds))
        for number in range(_SHUFFLES):
            tried.append(("in a shuffled order", Random(number).sample(others, len(others)), seeds))
    distinct: dict[object, Trial] = {}
    for how, tests, its_seeds in tried:
        trial = Trial(how=how, before=tuple(tests), seeds=its_seeds)
        distinct.setdefault((trial.before, *its_seeds.items()), trial)
    return tuple(trial for trial in distinct.values() if trial.before)
