"""Gate every job of live worlds with the real `flakeband run`, against a server of its own.

    python -m benchmarks.worlds.drive FLAKEBAND {hot,rare} SEED[,SEED...] [--no-rerun]

sound_blocked_pct   jobs with no fault that the gate blocked
let_through_pct     jobs whose fault showed in the first command, and that the gate passed
extra_tests_pct     executions beyond the first command, against those in it
Every job counts, from the first: a new user has no history.
"""

import json
import os
import pickle
import shlex
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.worlds import live

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def count(job: live.Job, blocked: bool) -> Counter[str]:
    n = Counter(first=len(job.tests), extra=job.executions - len(job.tests))
    n.update(jobs=1, commands=job.commands)
    if job.fault is None:
        n.update(sound=1, sound_blocked=blocked)
    elif job.fault_seen:
        n.update({"real": 1, "through": not blocked, f"through_{job.fault.kind}": not blocked})
    return n


def summarise(n: Counter[str]) -> dict[str, object]:
    return {
        "sound_blocked_pct": round(100 * n["sound_blocked"] / n["sound"], 2),
        "let_through_pct": round(100 * n["through"] / n["real"], 2),
        "extra_tests_pct": round(100 * n["extra"] / n["first"], 1),
        "commands_per_job": round(n["commands"] / n["jobs"], 1),
        "faults": n["real"],
        "through": {kind: n[f"through_{kind}"] for kind in live.FAULT_KINDS},
    }


def settle(url: str) -> None:
    for _ in range(1500):
        try:
            if not json.load(HTTP.open(f"{url}/api/v1/projects/live/summary"))["pending"]:
                return
        except OSError:
            pass
        time.sleep(0.04)
    sys.exit("the server never caught up")


def drive(cli: str, world: live.World, rerun: bool) -> Counter[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, total = f"http://127.0.0.1:{port}", Counter[str]()
    start = datetime.now(UTC) - timedelta(hours=len(world.jobs) + 2)
    with TemporaryDirectory() as folder:
        env = {k: v for k, v in os.environ.items() if k != "CI"} | {"XDG_STATE_HOME": folder}
        quiet: dict[str, Any] = {
            "cwd": folder,
            "env": env,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        server = subprocess.Popen([cli, "serve", "--data", "data", "--port", str(port)], **quiet)
        state = Path(folder, "job.pickle")
        suite = [sys.executable, "-S", str(Path(live.__file__).resolve()), str(state)]
        again = ["--rerun", "--rerun-command", f"{shlex.join(suite)} {{tests}}"] if rerun else []
        try:
            for job in world.jobs:
                settle(url)
                hour = f"{start + timedelta(hours=job.number):%Y-%m-%dT%H}"
                state.write_bytes(pickle.dumps((live.dump(job), hour)))
                where = [
                    "--branch",
                    job.branch,
                    "--commit",
                    job.commit,
                    "--job-id",
                    f"job-{job.number}",
                ]
                command = [cli, "run", "--url", url, "--project", "live", "--env", "linux", *where]
                code = subprocess.call(
                    [*command, "--report", "report.xml", *again, "--", *suite], **quiet
                )
                if code not in (0, 1):
                    sys.exit(f"flakeband run exited {code} in job {job.number}")
                total += count(live.load(pickle.loads(state.read_bytes())[0]), code != 0)
        finally:
            server.terminate()
            server.wait()
    return total


def figures(cli: str, shape: str, seeds: list[int], rerun: bool = True) -> dict[str, object]:
    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(lambda seed: drive(cli, live.World(shape, seed), rerun), seeds)
        return summarise(sum(counts, Counter()))


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[2] not in live.SHAPES:
        sys.exit(__doc__)
    seeds = [int(seed) for seed in sys.argv[3].split(",")]
    print(
        json.dumps(
            figures(
                str(Path(sys.argv[1]).absolute()), sys.argv[2], seeds, "--no-rerun" not in sys.argv
            )
        )
    )
