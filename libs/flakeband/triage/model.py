"""The light label model: a logistic regression for each label, over words and facts.

It is stored as JSON, and applying it takes no library.
"""

from collections.abc import Collection
from math import exp, sqrt
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from flakeband.events import Labelled
from flakeband.events.triage import Fact, Label
from flakeband.failures.symptoms import Symptom, words
from flakeband.triage.labels import CONFIDENT, acted_on, by_rules, ranked

MAX_TERMS = 2_000
# A label is shown from here.
WORTH_SHOWING = 0.3

Weight = Annotated[float, Meta(ge=-100, le=100)]


class Example(Struct, kw_only=True):
    """A failure with the labels that people gave it."""

    labels: Annotated[list[Label], Meta(min_length=1)]
    error_message: str | None = None
    stack_trace: str | None = None
    facts: list[Fact] = []
    # Milliseconds since 1970. Examples with none are taken to be in order of time.
    at: int = 0


class Regression(Struct):
    bias: Weight
    weights: Annotated[dict[str, Weight], Meta(max_length=MAX_TERMS)]


class LightModel(Struct, kw_only=True):
    version: Literal[1] = 1
    labels: dict[Label, Regression]

    def __call__(self, failure: Symptom, facts: Collection[Fact]) -> list[Labelled]:
        seen = features(failure, facts)
        chances: dict[Label, tuple[float, str]] = {}
        for label, regression in self.labels.items():
            pulls = {term: regression.weights.get(term, 0) * size for term, size in seen.items()}
            odds = max(regression.bias + sum(pulls.values()), -50)
            said = (term for term in pulls if pulls[term] > 0 and term.startswith("“"))
            leading = ", ".join(sorted(said, key=pulls.__getitem__)[:-4:-1])
            why = "people gave this label to failures like it"
            why += f", with the words {leading}" if leading else ""
            chances[label] = 1 / (1 + exp(-odds)), why
        return predicted(chances, failure, facts)


def read_light_model(text: str) -> LightModel:
    return msgspec.json.decode(text, type=LightModel)


def hints(failure: Symptom, facts: Collection[Fact]) -> list[str]:
    """What a model is told besides the text. The rules' view lets it start from few examples."""
    origin = "product" if failure.product_frames else "test" if failure.frames else "nowhere"
    return [
        *(f"history:{fact}" for fact in sorted(facts)),
        f"reason:{failure.reason}",
        f"raised_in:{origin}",
        *(f"rule:{label}" for label in acted_on(by_rules(failure, facts))),
    ]


def features(failure: Symptom, facts: Collection[Fact]) -> dict[str, float]:
    places = " ".join(frame.function for frame in failure.frames[:3])
    terms = sorted({word for word in words(f"{failure.error} {places}") if not word.isdigit()})
    sized = dict.fromkeys([f"“{term}”" for term in terms], 1 / sqrt(len(terms) or 1))
    return sized | dict.fromkeys(hints(failure, facts), 1.0)


def predicted(
    chances: dict[Label, tuple[float, str]], failure: Symptom, facts: Collection[Fact]
) -> list[Labelled]:
    """A model's labels. The rules speak for labels that it never saw, and where it is unsure."""
    own = [
        Labelled(label, round(chance, 2), why, "model")
        for label, (chance, why) in chances.items()
        if chance >= WORTH_SHOWING
    ]
    surest = max((each.confidence for each in own), default=0)
    rules = by_rules(failure, facts, explained=surest)
    return ranked([*own, *(r for r in rules if surest < CONFIDENT or r.label not in chances)])
