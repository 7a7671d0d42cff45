"""Clustering: its time at 1,000 and 10,000 failures, and how right it is on known causes."""

import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median

from flakeband.learning.store import needs
from flakeband.triage.clustering import Text, cluster

DEFECTS4J = Path(__file__).resolve().parents[2] / "shared" / "failures" / "defects4j"


def main() -> None:
    for kind, causes in (
        ("thirty causes", lambda _: 30),
        ("a cause for every third", lambda n: n // 3),
    ):
        # Ten small jobs beside a large one, so that both meet the same noise. No job comes
        # twice, or the small ones alone would be answered from caches.
        times = [
            (
                fmean(_seconds(failures(1_000, causes(1_000), seed + n)) for n in range(10)),
                _seconds(failures(10_000, causes(10_000), seed + 10)),
            )
            for seed in (0, 20, 40)
        ]
        few, many = map(median, zip(*times, strict=True))
        print(f"{kind}: {few:.2f} s and {many:.2f} s of CPU, {many / few:.1f}× (bar 15)")
    if not DEFECTS4J.is_dir():
        print("accuracy not measured: it needs ../shared/failures/defects4j")
        return
    methods: dict[str, Callable] = {
        "words": cluster,
        "words, without line numbers": lambda texts: cluster(
            [(message, re.sub(r":\d+\)", ")", stack)) for message, stack in texts]
        ),
    }
    if find_spec("torch"):
        embed = needs("encoder", "ml").cluster_by_embeddings
        methods["embeddings"] = lambda texts: embed(texts, "sentence-transformers/all-MiniLM-L6-v2")
    for name, method in methods.items():
        print(
            "Defects4J, {}: pairwise F1 {:.3f}, B-cubed F1 {:.3f}".format(name, *accuracy(method))
        )


def accuracy(method: Callable) -> tuple[float, float]:
    """The means over the projects, each clustered by itself."""
    results = []
    for path in sorted(DEFECTS4J.glob("*.jsonl")):
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        found = method([(row["error_message"], row["stack_trace"]) for row in rows])
        results.append(agreement([row["cause"] for row in rows], found))
    return fmean(pairwise for pairwise, _ in results), fmean(cubed for _, cubed in results)


def agreement(truth: Sequence, found: Sequence) -> tuple[float, float]:
    """Pairwise F1 and B-cubed F1."""
    both, true, said = Counter(zip(truth, found, strict=True)), Counter(truth), Counter(found)
    pairs = [sum(n * (n - 1) for n in sizes.values()) for sizes in (both, true, said)]
    precision = sum(n * n / said[s] for (_, s), n in both.items()) / len(truth)
    recall = sum(n * n / true[t] for (t, _), n in both.items()) / len(truth)
    return 2 * pairs[0] / (pairs[1] + pairs[2]), 2 * precision * recall / (precision + recall)


def failures(count: int, causes: int, seed: int = 1) -> list[Text]:
    """Failed assertions, no two with one signature, so that all the work falls to similarity."""
    chance = random.Random(seed)
    names = ["".join(chance.choices("ghiklmnoprstu", k=6)) for _ in range(2_000)]
    made: list[Text] = []
    for _ in range(count):
        cause = random.Random(chance.randrange(causes))
        area, helper, field, verb = cause.sample(names, 4)
        case = "".join(word.title() for word in chance.sample(names, 2))
        message = f"java.lang.AssertionError: {field} of {chance.choice(names)} did not {verb}"
        stack = (
            f"\tat shop.{area}.Checks.{helper}(Checks.java:{cause.randrange(900)})\n"
            f"\tat shop.{area}.{area}Test.test{case}({area}Test.java:{chance.randrange(900)})"
        )
        made.append((message, stack))
    return made


def _seconds(texts: list[Text]) -> float:
    start = time.process_time()
    cluster(texts)
    return time.process_time() - start
