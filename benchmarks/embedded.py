"""From `publish` until nothing is pending in the embedded server, beside `replay` of the file."""

import os
import resource
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import msgspec

from tools import workload
from tools.servers import FLAKEBAND, Server

TESTS, JOBS, ROUNDS = 500, 400, 3


def command_cpu(*words: object, **options) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run([*FLAKEBAND, *map(str, words)], check=True, capture_output=True, **options)
    return used() - before


def replay(history: Path) -> tuple[float, float]:
    began = time.monotonic()
    cpu = command_cpu("replay", history, "--json")
    return time.monotonic() - began, cpu


def serve(history: Path, attempts: int) -> tuple[float, float]:
    with TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        server.ready().settle(workload.PROJECT)
        environment = os.environ | {"FLAKEBAND_URL": server.url, "FLAKEBAND_STATE_DIR": folder}
        began, idle = time.monotonic(), server.usage()[0]
        cpu = command_cpu("publish", history, "--no-spool", env=environment)
        assert server.settle(workload.PROJECT, 600)["attempts"] == attempts
        return time.monotonic() - began, cpu + server.usage()[0] - idle


def main() -> None:
    with TemporaryDirectory() as folder:
        history, results = Path(folder, "history.jsonl"), list(workload.results(TESTS, JOBS))
        history.write_bytes(msgspec.json.Encoder().encode_lines(results))
        rounds = [(*replay(history), *serve(history, len(results))) for _ in range(ROUNDS)]
    base, base_cpu, ours, our_cpu = map(median, zip(*rounds, strict=True))
    print(f"{len(results):,} attempts of {TESTS} tests; medians of {ROUNDS} rounds")
    print(f"  replay             {base:5.1f} s, {base_cpu:5.1f} s of CPU")
    print(f"  publish and serve  {ours:5.1f} s, {our_cpu:5.1f} s of CPU in both processes")
    print(f"  {ours / base:.2f}× by the clock (bar 4), {our_cpu / base_cpu:.2f}× in CPU")
