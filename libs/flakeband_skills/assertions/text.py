"""Facts that a reply must state, and must not."""

from collections.abc import Callable, Iterator

from flakeband_skills.assertions.wording import asserts, contains
from flakeband_skills.declarations.shapes import Expected, Fact
from flakeband_skills.results import Exchange, Failure

# Of a text and a wording of a fact: their similarity, and the threshold that the skill sets.
Likeness = Callable[[str, str], tuple[float, float]]


def check_text(expected: Expected, exchange: Exchange, likeness: Likeness) -> Iterator[Failure]:
    reply = exchange.output
    for fact in expected.required_facts:
        stated, note = _states(reply, fact, likeness)
        if not stated:
            denied = any(contains(reply, wording) for wording in fact.any_of)
            happened = f"it {'denied or doubted that' if denied else 'said'}{note}: {quote(reply)}"
            yield Failure("missing_fact", f"the reply to state {_named(fact)}", happened)
    said = "\n".join([*exchange.asides, reply])
    for fact in expected.forbidden_facts:
        stated, note = _states(said, fact, likeness)
        if stated:
            happened = f"it said{note}: {quote(said)}"
            yield Failure("forbidden_fact", f"the reply not to state {_named(fact)}", happened)


def quote(text: str, limit: int = 240) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= limit else f'"{text[:limit]}…"'


def _states(text: str, fact: Fact, likeness: Likeness) -> tuple[bool, str]:
    holds = contains if fact.match == "literal" else asserts
    found = any(holds(text, wording) for wording in fact.any_of)
    if found or fact.match != "embedding":
        return found, ""
    score, threshold = max(likeness(text, wording) for wording in fact.any_of)
    threshold = fact.threshold or threshold
    return score >= threshold, f" (similarity {score:.2f}, threshold {threshold:g})"


def _named(fact: Fact) -> str:
    return " or ".join(map(quote, fact.any_of))
