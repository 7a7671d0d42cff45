"""Measure labellers on examples that none of them was trained on."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from flakeband.errors import FlakebandError
from flakeband.events import Labelled
from flakeband.events.triage import Label
from flakeband.failures.symptoms import symptom
from flakeband.triage.causes import Labeller
from flakeband.triage.labels import acted_on
from flakeband.triage.model import Example

FEWEST_EXAMPLES = 20
LATER_SHARE = 0.25


class LabelScore(Struct):
    examples: int
    precision: float
    recall: float
    f1: float


class Scores(Struct):
    labels: dict[Label, LabelScore]
    mean_f1: float


def split_by_time(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The earlier examples to learn from, and the latest to be measured on."""
    if len(examples) < FEWEST_EXAMPLES:
        raise FlakebandError(
            f"there are {len(examples)} labelled failures, and training needs {FEWEST_EXAMPLES}: "
            "correct more labels with `flakeband label` or on the page, or give more verdicts"
        )
    ordered = sorted(examples, key=lambda example: example.at)
    cut = round(len(ordered) * (1 - LATER_SHARE))
    if len({label for example in ordered[:cut] for label in example.labels}) < 2:
        raise FlakebandError("the earlier examples all have one label: nothing can be learned")
    return ordered[:cut], ordered[cut:]


def majority(examples: Sequence[Example]) -> Labeller:
    [(label, _)] = Counter(label for e in examples for label in e.labels).most_common(1)
    return lambda _failure, _facts: [Labelled(label, 1.0, "the commonest label")]


def answers(labeller: Labeller, examples: Sequence[Example]) -> list[list[Label]]:
    return [acted_on(labeller(symptom(e.error_message, e.stack_trace), e.facts)) for e in examples]


def scores(given: Sequence[list[Label]], examples: Sequence[Example]) -> Scores:
    """The mean is over every label that is true or given, so a label given in error costs too."""
    true = Counter(label for example in examples for label in set(example.labels))
    said = Counter(label for labels in given for label in labels)
    right = Counter(
        label
        for labels, e in zip(given, examples, strict=True)
        for label in labels
        if label in e.labels
    )
    table = {
        label: LabelScore(
            examples=true[label],
            precision=round(right[label] / (said[label] or 1), 3),
            recall=round(right[label] / (true[label] or 1), 3),
            f1=round(2 * right[label] / (true[label] + said[label]), 3),
        )
        for label in sorted(true | said)
    }
    return Scores(table, round(fmean(score.f1 for score in table.values()), 3))
