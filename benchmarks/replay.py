"""`replay` beside a bare `json.loads` pass, and at a tenth of the history."""

import os
import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from tools import workload

TESTS, JOBS, ROUNDS = 200, 5_000, 3
PARSE = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def main() -> None:
    with TemporaryDirectory() as folder:
        long, short = Path(folder, "long.jsonl"), Path(folder, "short.jsonl")
        attempts = _write(long, JOBS)
        _write(short, JOBS // 10)
        replay = ["-m", "flakeband", "replay", "--json"]
        commands = {
            "json.loads": ["-c", PARSE, long],
            "replay": [*replay, long],
            "replay, a tenth": [*replay, short],
        }
        rounds = [[_cost(command) for command in commands.values()] for _ in range(ROUNDS)]
    best = [min(costs) for costs in zip(*rounds, strict=True)]
    print(f"{attempts:,} attempts of {TESTS} tests; the best of {ROUNDS} rounds")
    for name, (seconds, megabytes) in zip(commands, best, strict=True):
        print(f"{name:<16} {seconds:6.2f} s of CPU, {megabytes:4.0f} MB at its peak")
    parse, whole, tenth = best
    print(f"replay takes {whole[0] / parse[0]:.1f}× json.loads (bar 8, aim 3)")
    print(
        f"ten times the history takes {whole[0] / tenth[0]:.1f}× the time (bar 12) "
        f"and {whole[1] / tenth[1]:.2f}× the memory"
    )


def _write(path: Path, jobs: int) -> int:
    results, count = workload.results(TESTS, jobs), 0
    with path.open("wb") as file:
        while some := list(islice(results, 2_000)):
            file.write(msgspec.json.Encoder().encode_lines(some))
            count += len(some)
    return count


def _cost(arguments: list) -> tuple[float, float]:
    """Seconds of CPU, and megabytes."""
    # A forked child starts with its parent's peak, so a small shell stands between.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
