"""How many labelled replies each threshold accepts: `python -m tests.skills.meanings [MODEL]`."""

import sys
from pathlib import Path

from flakeband_skills.assertions.embedding import load_embedder
from flakeband_skills.declarations.shapes import Embedding

LABELS = ("paraphrase", "paraphrase", "negation", "opposite", "other")
_LINES = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()[1:]
ENGLISH = [line.split(" | ") for line in _LINES if line.isascii()]
CHINESE = [line.split(" | ") for line in _LINES if not line.isascii()]


def accepted(similarity, rows, threshold):
    """By label, how many replies are taken to state their fact."""
    counts = dict.fromkeys(LABELS, 0)
    for fact, *replies in rows:
        for label, reply in zip(LABELS, replies, strict=True):
            counts[label] += similarity(reply, fact) >= threshold
    return counts


if __name__ == "__main__":
    embedder = load_embedder(sys.argv[1] if sys.argv[1:] else Embedding().model, Path())
    for language, rows in (("English", ENGLISH), ("Chinese", CHINESE)):
        print(f"{language}: {len(rows)} facts, {2 * len(rows)} paraphrases")
        for threshold in (0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9):
            for name, similarity in (("cosine", embedder.cosine), ("harness", embedder.similarity)):
                print(f"  {threshold:.2f} {name:<7} {accepted(similarity, rows, threshold)}")
