"""What the gate's and the plugin's benchmarks share: a real server, and timing side by side."""

import os
import resource
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tools.servers import Server


@contextmanager
def server(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the environment in which a command reaches it."""
    with Server(folder / "data") as started:
        started.ready()
        # Without bytecode the baselines would be slower than they are for users.
        variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        yield variables | {"FLAKEBAND_URL": started.url, "XDG_STATE_HOME": str(folder / "state")}


def compare(commands: dict[str, tuple[list, int]], rounds: int, bar: float, **options) -> None:
    """Each command comes with the exit code it must give. The first is the baseline."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, (command, code) in commands.items():
            cpu, wall = _children_cpu(), time.perf_counter()
            done = subprocess.run(command, capture_output=True, **options)
            assert done.returncode == code, done
            times[name].append((_children_cpu() - cpu, time.perf_counter() - wall))
    # The first round warms the caches.
    medians = {name: [median(t[i] for t in all[1:]) for i in (0, 1)] for name, all in times.items()}
    for name, (cpu, wall) in medians.items():
        print(f"{name:<20} {cpu:.3f} s of CPU, {wall:.3f} s by the clock")
    baseline, ours = medians.values()
    print(f"CPU {ours[0] / baseline[0]:.2f}×, clock {ours[1] / baseline[1]:.2f}× (bar {bar})")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
