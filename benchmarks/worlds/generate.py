"""Write a simulated test history whose true causes are known.

    python -m benchmarks.worlds.generate {ci,plain,tail,hil} SEED OUT_DIR

The order of the draws is part of the result: a seed must go on giving the same history.
OUT_DIR/history.jsonl holds one attempt a line, in time order: the product's input.
OUT_DIR/truth.json says why each job failed and what each test is: judge.py's input.
"""

import json
import random
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

START = datetime(2026, 3, 2, tzinfo=UTC)
NOUNS = "order cart lidar radar route token ledger frame camera brake cache quota".split()  # noqa: SIM905
FLAKY_MODES = [
    ("TIMEOUT", "TimeoutError: waited {n} ms for {noun} to be ready"),
    ("ASSERTION", "AssertionError: {noun} confidence 0.{n} is below 0.715"),
    ("CRASH", "Segmentation fault at 0x{hex} in {noun}_worker"),
    ("DATA_ERROR", "FileNotFoundError: /tmp/run-{hex}/{noun}.bin"),
]
FAULT_MODES = [
    ("ASSERTION", "AssertionError: expected {noun} total {n}, got None"),
    ("ASSERTION", "KeyError: '{noun}_id'"),
    ("CRASH", "TypeError: {noun}() takes {n} positional arguments"),
]
OUTAGE = ("ENV_ERR", "ConnectionRefusedError: gateway.test:{n} refused the connection")
DRIFT = ("ASSERTION", "AssertionError: detections differ from the golden set in {n} frames")
SYNC = ("SYNC_ERR", "ClockSkew: bus frame arrived {n} us out of order")
BOARD_MODES = [
    ("CRASH", "watchdog reset after {n} ms"),
    ("TIMEOUT", "serial console silent for {n} ms"),
    ("ENV_ERR", "flash write failed at 0x{hex}"),
]

# A way of failing: its reason, and the template of its message.
Mode = tuple[str, str]


@dataclass(frozen=True)
class World:
    retries: int
    branch_share: float
    jobs_per_commit: int
    boards: int
    days: int = 45
    jobs_per_day: int = 16
    tests: int = 200
    flaky: int = 20
    flake_rates: tuple[float, float] = (0.04, 0.4)
    regressions: int = 10
    outage_share: float = 0.02
    fault_share: float = 0.2
    fault_hits_flaky: float = 0.33
    fault_looks_flaky: float = 0.1
    retry_fails_again: float = 0.4


WORLDS = {
    "ci": World(retries=1, branch_share=0.6, jobs_per_commit=1, boards=0),
    "plain": World(retries=0, branch_share=0.5, jobs_per_commit=1, boards=0, flaky=12),
    "tail": World(
        retries=2,
        branch_share=0.6,
        jobs_per_commit=1,
        boards=0,
        tests=400,
        flaky=80,
        flake_rates=(0.004, 0.1),
    ),
    "hil": World(retries=0, branch_share=0.25, jobs_per_commit=2, boards=8, flaky=12),
}


@dataclass
class Test:
    name: str
    kind: str = "healthy"
    rate: float = 0.0
    first_job: int = 0
    fixed_job: int | None = None
    modes: list[Mode] = field(default_factory=list)

    def flakes_in(self, job: int) -> bool:
        return self.first_job <= job and (self.fixed_job is None or job < self.fixed_job)


class Break(NamedTuple):
    """A span of jobs in which a test fails every time."""

    first: int
    end: int
    test: Test
    mode: Mode
    cause: str


class Code(NamedTuple):
    """A commit, with the way in which each of its broken tests fails, and why."""

    commit: str
    branch: str
    model: str
    broken: dict[str, tuple[Mode, str]]


class Job(NamedTuple):
    number: int
    at: datetime
    code: Code
    board: str | None
    on_bad_board: bool
    outage: bool


def pick_mode(rng: random.Random, modes: list[Mode]) -> Mode:
    reason, text = rng.choice(modes)
    return reason, text.replace("{noun}", rng.choice(NOUNS))


def make_tests(world: World, rng: random.Random) -> list[Test]:
    jobs = world.days * world.jobs_per_day
    tests = [Test(f"tests/test_{rng.choice(NOUNS)}.py::test_case_{i}") for i in range(world.tests)]
    shuffled = rng.sample(tests, len(tests))
    for i, test in enumerate(shuffled[: world.flaky]):
        low, high = world.flake_rates
        test.kind, test.rate = "flaky", low * (high / low) ** rng.random()
        test.modes = [pick_mode(rng, FLAKY_MODES) for _ in range(rng.randint(1, 3))]
        if i % 4 == 0:
            test.fixed_job = int(jobs * rng.uniform(0.35, 0.45))
        elif i % 4 == 1:
            test.first_job = int(jobs * rng.uniform(0.2, 0.5))
    if world.boards:
        for test in shuffled[-3:]:
            test.kind, test.rate, test.modes = "sync", 0.1, [SYNC]
    return tests


def make_breaks(world: World, tests: list[Test], rng: random.Random) -> list[Break]:
    jobs = world.days * world.jobs_per_day
    healthy = [t for t in tests if t.kind == "healthy"]
    flaky = [t for t in tests if t.kind == "flaky"]
    breaks = []
    for _ in range(world.regressions):
        first = rng.randrange(jobs // 10, jobs - 30)
        test = rng.choice(flaky if rng.random() < world.fault_hits_flaky else healthy)
        breaks.append(
            Break(
                first, first + rng.randint(6, 30), test, pick_mode(rng, FAULT_MODES), "regression"
            )
        )
    for test in rng.sample(healthy, 3):
        breaks.append(Break(jobs * 2 // 3, jobs * 2 // 3 + 30, test, DRIFT, "drift"))
    return breaks


def make_code(
    world: World, job: int, tests: list[Test], breaks: list[Break], rng: random.Random
) -> Code:
    commit = f"{rng.getrandbits(160):040x}"
    branch = f"change-{job}" if rng.random() < world.branch_share else "main"
    broken = {b.test.name: (b.mode, b.cause) for b in breaks if b.first <= job < b.end}
    if branch != "main" and rng.random() < world.fault_share:
        kind = "flaky" if rng.random() < world.fault_hits_flaky else "healthy"
        test = rng.choice([test for test in tests if test.kind == kind])
        disguised = test.modes and rng.random() < world.fault_looks_flaky
        mode = rng.choice(test.modes) if disguised else pick_mode(rng, FAULT_MODES)
        broken[test.name] = (mode, "fault")
    model = "v2" if job >= world.days * world.jobs_per_day * 2 // 3 else "v1"
    return Code(commit, branch, model, broken)


def failure_of(test: Test, job: Job, rng: random.Random) -> tuple[Mode | None, str]:
    """How its first attempt fails, if it does, and why."""
    if test.name in job.code.broken:
        return job.code.broken[test.name]
    if job.outage and rng.random() < 0.4:
        return OUTAGE, "outage"
    if job.on_bad_board and rng.random() < 0.04:
        return rng.choice(BOARD_MODES), "board"
    if test.flakes_in(job.number) and rng.random() < test.rate:
        return rng.choice(test.modes), test.kind
    return None, ""


def run_job(
    world: World, job: Job, tests: list[Test], rng: random.Random
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """Its history lines, and the true cause for each test that never passed."""
    rows, causes = [], {}
    for index, test in enumerate(tests):
        mode, cause = failure_of(test, job, rng)
        again = 1.0 if test.name in job.code.broken else world.retry_fails_again
        for attempt in range(1, world.retries + 2):
            fails = mode is not None and (attempt == 1 or rng.random() < again)
            row = {
                "project": "sim",
                "test_id": test.name,
                "run_id": f"run-{job.number}",
                "job_id": f"job-{job.number}",
                "attempt": attempt,
                "status": "fail" if fails else "pass",
                "started_at": (job.at + timedelta(seconds=2 * index + attempt)).isoformat(),
                "duration_ms": rng.randint(20, 900),
                "branch": job.code.branch,
                "commit_sha": job.code.commit,
                "env_id": "bench" if job.board else "linux",
                "env_tier": "target_hw" if job.board else "ci_runner",
                "hardware_id": job.board,
                "model_version": job.code.model,
            }
            rows.append(row)
            if not (mode and fails):
                break
            row["fail_reason"] = mode[0]
            row["error_message"] = mode[1].format(
                n=rng.randint(100, 700), hex=f"{rng.getrandbits(32):08x}"
            )
        else:
            causes[test.name] = cause
    return rows, causes


def generate(world: World, seed: int, out: Path) -> None:
    rng = random.Random(seed)
    jobs = world.days * world.jobs_per_day
    tests = make_tests(world, rng)
    breaks = make_breaks(world, tests, rng)
    bad_board = f"board-{rng.randrange(world.boards)}" if world.boards else None
    truth_jobs = []
    out.mkdir(parents=True, exist_ok=True)
    with (out / "history.jsonl").open("w") as history:
        for number in range(jobs):
            if number % world.jobs_per_commit == 0:
                code = make_code(world, number, tests, breaks, rng)
            board = f"board-{rng.randrange(world.boards)}" if world.boards else None
            on_bad_board = board is not None and board == bad_board and number > jobs // 3
            at = START + timedelta(days=number / world.jobs_per_day)
            job = Job(number, at, code, board, on_bad_board, rng.random() < world.outage_share)
            rows, causes = run_job(world, job, tests, rng)
            history.writelines(json.dumps(row) + "\n" for row in rows)
            truth_jobs.append({"job_id": f"job-{number}", "at": at.isoformat(), "failed": causes})
    truth = {
        "bad_board": bad_board,
        "jobs": truth_jobs,
        "tests": {t.name: {"kind": t.kind, "fixed": t.fixed_job is not None} for t in tests},
    }
    (out / "truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in WORLDS:
        sys.exit(__doc__)
    generate(WORLDS[sys.argv[1]], int(sys.argv[2]), Path(sys.argv[3]))
