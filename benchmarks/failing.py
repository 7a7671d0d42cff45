"""Histories in which 30% of attempts fail with 5 kB stacks, beside one in which all pass."""

import os
import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
from msgspec.structs import replace

from benchmarks.embedded import command_cpu
from benchmarks.memory import HISTORY_BYTES, state_bytes
from flakeband.events import Result
from flakeband_services.history.admin_socket import ask_through_socket
from flakeband_services.runtime.embedded.shell import LOG_FILE
from tools import workload
from tools.servers import Server

TESTS, JOBS, FAILING_SHARE, FRAMES = 300, 200, 0.3, 48


def failing_results(
    how: Literal["outage", "broken", "flaky"], *, varied: bool = False
) -> Iterator[Result]:
    """In an outage all tests share one error, so each job is an incident. Else each has its own.

    `broken` tests fail in every job but the first. In the other two, any attempt may fail.

    A `varied` stack has objects' addresses among its frames, as pytest's have. Each commit also
    moves the lines of one file, and a test reaches its error on one of three paths.
    """
    chance = random.Random(2)
    for result in workload.results(TESTS, JOBS, flaky_share=0):
        file, _, name = result.test_id.partition("::")
        number, job = name.rpartition("_")[2], int(result.job_id.removeprefix("job-"))
        if how == "broken":
            fails = job > 0 and int(number) < FAILING_SHARE * TESTS
        else:
            fails = chance.random() < FAILING_SHARE
        if not fails:
            yield result
            continue
        thing = "only" if how == "outage" else "".join(chr(ord("g") + int(d)) for d in number)
        message = f"TimeoutError: waited {chance.randrange(900)} ms for the {thing} queue"
        frames = [f'  File "{file}", line 12, in {name}\n    check_{thing}()\n']
        own = random.Random(f"{job} {name}")
        for n in range(FRAMES - varied * own.randrange(3)):
            line = 20 + n + varied * ((job + n) // FRAMES)
            frames.append(
                f'  File "/app/shop/layer_{n}/handlers.py", line {line}, in handle_{thing}_{n}\n'
                f"    return inner(request, {n})\n"
            )
            if varied and n % 12 == 0:
                frames.append(f"    request = <Request at 0x{own.getrandbits(48):012x}>\n")
        stack = f"Traceback (most recent call last):\n{''.join(frames)}{message}"
        yield replace(result, status="fail", error_message=message, stack_trace=stack)


def replay_cpu(history: Path) -> float:
    return command_cpu("replay", history, "--json")


def server_cost(history: Path) -> tuple[float, str]:
    """Its CPU seconds, and what it then holds."""
    with TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        server.ready().settle(workload.PROJECT)
        environment = os.environ | {"FLAKEBAND_URL": server.url, "FLAKEBAND_STATE_DIR": folder}
        idle = server.usage()[0]
        command_cpu("publish", history, "--backfill", "--no-spool", env=environment)
        server.rest()
        assert server.consumed(consumer="scorer") >= TESTS * JOBS
        cpu, resident = server.usage()
        log, stored = server.data / LOG_FILE, ask_through_socket(server.data, HISTORY_BYTES, "TSV")
        return cpu - idle, (
            f"{resident:.0f} MB resident, a card of up to {state_bytes(server) / 1e3:.1f} kB, "
            f"a log of {log.stat().st_size / 1e6:.0f} MB, and {int(stored) / 1e6:.1f} MB of history"
        )


def main() -> None:
    histories = {
        "passing": workload.results(TESTS, JOBS, flaky_share=0),
        "an outage": failing_results("outage"),
        "broken tests": failing_results("broken"),
        "flaky tests": failing_results("flaky"),
        "flaky, with varied stacks": failing_results("flaky", varied=True),
    }
    print(f"{TESTS * JOBS:,} attempts of {TESTS} tests; seconds of CPU, and times the passing one")
    print(f"  {'':<26}{'replay (bar 6)':>16}{'server (bar 8)':>16}")
    baseline = None
    for name, results in histories.items():
        with TemporaryDirectory() as folder:
            history = Path(folder, "history.jsonl")
            history.write_bytes(msgspec.json.Encoder().encode_lines(results))
            server_cpu, held = server_cost(history)
            seconds = replay_cpu(history), server_cpu
        baseline = baseline or seconds
        cells = (f"{s:9.1f} {s / base:5.1f}×" for s, base in zip(seconds, baseline, strict=True))
        print(f"  {name:<26}{''.join(cells)}   {held}", flush=True)
