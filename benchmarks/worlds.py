"""How often the gate is wrong in simulated histories whose truth is known.

The simulator and its judge are reference material that stands beside the checkout.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

SIMULATOR = Path(__file__).resolve().parents[2] / "shared" / "worlds"
WORLDS = ("ci", "plain", "tail", "hil")


def main() -> None:
    if not SIMULATOR.is_dir():
        print("not run: it needs the simulator in ../shared/worlds")
        return
    first = int(os.environ.get("FIRST_SEED", 1))
    print(f"seeds {first} to {first + 4}, pooled; FIRST_SEED picks others")
    for world in WORLDS:
        print(world, json.dumps(judged(world, range(first, first + 5))))


def judged(world: str, seeds: Iterable[int]) -> dict[str, float]:
    with TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        pairs = pool.map(lambda seed: _replayed(world, seed, Path(folder, str(seed))), seeds)
        files = [file for pair in pairs for file in pair]
        return json.loads(_run(SIMULATOR / "judge.py", *files))


def _replayed(world: str, seed: int, folder: Path) -> tuple[Path, Path]:
    _run(SIMULATOR / "generate.py", world, str(seed), folder)
    history, replay = folder / "history.jsonl", folder / "replay.jsonl"
    replay.write_bytes(_run("-m", "flakeband", "replay", "--json", history))
    history.unlink()
    return folder / "truth.json", replay


def _run(*arguments: str | Path) -> bytes:
    return subprocess.run(
        [sys.executable, "-B", *arguments], check=True, stdout=subprocess.PIPE
    ).stdout
