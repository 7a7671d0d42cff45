"""The README's table: flakeband beside two simple gates, in each world."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.worlds.baselines import baseline_gates
from benchmarks.worlds.generate import WORLDS, generate
from benchmarks.worlds.judge import count, summarise

FLAKEBAND = "flakeband"
SEEDS = 5


def main() -> None:
    first = int(os.environ.get("FIRST_SEED", 1))
    print(f"seeds {first} to {first + SEEDS - 1}, pooled; FIRST_SEED picks others")
    print("% of sound jobs blocked / % of real failures let through")
    for world in WORLDS:
        gates = compared(world, range(first, first + SEEDS))
        print(world)
        for name, figures in gates.items():
            print(f"  {name:<30}{figures['false_red_pct']:5.1f} / {figures['masked_pct']:.1f}")
        print(f"  {json.dumps(gates[FLAKEBAND])}", flush=True)


def compared(world: str, seeds: Iterable[int]) -> dict[str, dict[str, float]]:
    """The judge's figures for each baseline and for flakeband, pooled over the seeds."""
    with ProcessPoolExecutor(2) as pool:
        counts = list(pool.map(partial(counted, world), seeds))
    return {gate: summarise(sum((each[gate] for each in counts), Counter())) for gate in counts[0]}


def counted(world: str, seed: int) -> dict[str, Counter[str]]:
    with TemporaryDirectory() as folder:
        generate(WORLDS[world], seed, Path(folder))
        history = Path(folder, "history.jsonl")
        replay = subprocess.check_output(
            [sys.executable, "-m", "flakeband", "replay", "--json", history]
        )
        gates = baseline_gates(history) | {FLAKEBAND: list(map(json.loads, replay.splitlines()))}
        truth = json.loads(Path(folder, "truth.json").read_text())
    return {name: count(truth, lines) for name, lines in gates.items()}
