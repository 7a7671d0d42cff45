"""Average-linkage clustering of sparse vectors, in time that grows with their number."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain

# Weights, by the number of their term.
Vector = dict[int, float]

# A vector is compared with the few that have most in common with it, among the latest to share
# each of its heaviest terms. Comparing every pair would take quadratic time.
PROBED_TERMS = 24
LATEST_HOLDERS = 8
NEIGHBOURS = 5


def link(vectors: Sequence[Vector], groups: Sequence[int], threshold: float) -> list[int]:
    """Merge groups while the mean cosine of their unit vectors is at least `threshold`.

    `groups` gives each vector's first group, as the index of a member. So does the result.
    """
    parent = list(groups)
    sizes = Counter(groups)
    sums: defaultdict[int, Vector] = defaultdict(dict)
    # A term that only one vector has adds to no product.
    spread = Counter(chain.from_iterable(vectors))
    vectors = [{term: w for term, w in vector.items() if spread[term] > 1} for vector in vectors]
    for vector, group in zip(vectors, groups, strict=True):
        _add(sums[group], vector)

    def similarity(a: int, b: int) -> float:
        return _dot(sums[a], sums[b]) / (sizes[a] * sizes[b])

    # A merged group is never closer to a third than both of its parts were. So a stale pair
    # only comes up too early, and is then measured again.
    queue: list[tuple[float, int, int, int]] = []
    measured: set[tuple[int, int, int]] = set()

    def offer(a: int, b: int) -> None:
        pair = min(a, b), max(a, b), sizes[a] + sizes[b]
        if a != b and pair not in measured:
            measured.add(pair)
            if (mean := similarity(a, b)) >= threshold:
                heappush(queue, (-mean, *pair))

    for a, b in _likely_pairs(vectors):
        offer(groups[a], groups[b])
    while queue:
        _, was_a, was_b, size = heappop(queue)
        a, b = root(parent, was_a), root(parent, was_b)
        if (a, b, sizes[a] + sizes[b]) != (was_a, was_b, size):
            offer(a, b)
            continue
        if len(sums[a]) < len(sums[b]):
            a, b = b, a
        parent[b] = a
        sizes[a] += sizes[b]
        _add(sums[a], sums.pop(b))
    return [root(parent, index) for index in range(len(parent))]


def root(parent: list[int], index: int) -> int:
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index


def _likely_pairs(vectors: Sequence[Vector]) -> Iterator[tuple[int, int]]:
    holders: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
    for index, vector in enumerate(vectors):
        overlap: defaultdict[int, float] = defaultdict(float)
        for term in sorted(vector, key=vector.__getitem__)[-PROBED_TERMS:]:
            weight = vector[term]
            for other, its_weight in holders[term][-LATEST_HOLDERS:]:
                overlap[other] += weight * its_weight
            holders[term].append((index, weight))
        for other in sorted(overlap, key=overlap.__getitem__)[-NEIGHBOURS:]:
            yield other, index


def _dot(a: Vector, b: Vector) -> float:
    if len(a) > len(b):
        a, b = b, a
    return sum([weight * b[term] for term, weight in a.items() if term in b])


def _add(total: Vector, vector: Vector) -> None:
    for term, weight in vector.items():
        total[term] = total.get(term, 0.0) + weight
