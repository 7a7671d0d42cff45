"""`skills run` of 200 cases at concurrency 8 against a 100 ms endpoint, beside the ideal."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.skills.stage import SHIPPED, SKILL, Endpoint

CASES, CONCURRENCY, SECONDS = 200, 8, 0.1
ROUNDS, BAR = 5, 1.3


def main() -> None:
    ideal = CASES / CONCURRENCY * SECONDS
    with TemporaryDirectory() as folder, Endpoint() as endpoint:
        cases = Path(folder, "skills/shop/cases")
        cases.mkdir(parents=True)
        cases.with_name("skill.yaml").write_text(SKILL)
        for number in range(CASES):
            (cases / f"{number}.yaml").write_text(SHIPPED)
        # The first round warms the caches.
        rounds = [_time(folder, endpoint) for _ in range(ROUNDS + 1)][1:]
    client, before, during, whole = (median(times) for times in zip(*rounds, strict=True))
    print(f"ideal                        {ideal:.2f} s")
    print(f"start to first request       {before:.2f} s; `import openai` alone, {client:.2f} s")
    print(f"first request to last reply  {during:.2f} s, {during / ideal:.2f}× (bar {BAR})")
    print(f"the whole command            {whole:.2f} s, {whole / ideal:.2f}× (bar {BAR})")


def _time(folder: str, endpoint: Endpoint) -> tuple[float, ...]:
    moments = []

    def answer(_body: dict) -> str:
        moments.append(time.perf_counter())
        time.sleep(SECONDS)
        moments.append(time.perf_counter())
        return "It has shipped."

    endpoint.answer = answer
    # Without bytecode the start would be slower than it is for users.
    ignored = ("PYTHONDONTWRITEBYTECODE", "OPENAI_", "FLAKEBAND_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    variables |= {"OPENAI_BASE_URL": endpoint.url, "FLAKEBAND_STATE_DIR": folder}
    command = [sys.executable, "-m", "flakeband", "skills", "run", "--source=real", "--json"]
    importing = [sys.executable, "-c", "import os, openai; os._exit(0)"]
    first = time.perf_counter()
    subprocess.run(importing, env=variables, check=True)
    started = time.perf_counter()
    done = subprocess.run(
        [*command, f"--concurrency={CONCURRENCY}"], cwd=folder, env=variables, capture_output=True
    )
    ended = time.perf_counter()
    statuses = [json.loads(line)["status"] for line in done.stdout.splitlines()]
    assert (statuses, len(moments)) == (["pass"] * CASES, 2 * CASES), done.stderr
    return started - first, min(moments) - started, max(moments) - min(moments), ended - started
