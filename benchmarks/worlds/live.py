"""A simulated suite that can be run again, so that a gate's reruns get answers.

As a library:  World("rare", seed).jobs[n].execute(test_ids) -> [(test_id, error or None)]
As a command:  live.py STATE.pickle [TEST_ID ...]   runs all or some tests of a job, and writes
               report.xml in the current folder. drive.py makes the state and calls the gate.
               It starts once for each command, so it imports only the standard library.

From measurements: the rates of "rare" span the first to the last decile of 94 real flaky tests,
half of which never failed when run alone (IDoFT, tso-iso-rates.csv); and in 12 of 44 pairs of
Defects4J bugs that fail one test, the masked error is the same. Every other share is assumed.
"""

import html
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

SHAPES = {  # tests, flaky ones, and the range of their rates
    "hot": (200, 16, (0.04, 0.4)),
    "rare": (300, 60, (0.0004, 0.025)),
}
JOBS = 600
BRANCH_SHARE = 0.7
FAULT_SHARE = 0.35  # of branches; far above real life, so that a run has enough faults to count
FAULT_KINDS = {"plain": 0.8, "race": 0.1, "pollution": 0.1}
FAULT_HITS_FLAKY = 0.33
FAULT_LOOKS_FLAKY = 0.27
NOUNS = "order cart lidar radar route token ledger frame camera brake cache quota".split()  # noqa: SIM905
FLAKY_ERRORS = [
    "TimeoutError: waited {n} ms for {noun} to be ready",
    "AssertionError: {noun} confidence 0.{n} is below 0.715",
    "FileNotFoundError: /tmp/run-{n}/{noun}.bin",
]
FAULT_ERRORS = [
    "AssertionError: expected {noun} total {n}, got None",
    "KeyError: '{noun}_id'",
    "TypeError: {noun}() takes {n} positional arguments",
]


@dataclass
class Flake:
    rate: float
    error: str
    fails_alone: bool  # whether it can start to fail outside its suite
    again: float  # the chance that a spell of failing lasts one more execution
    sticks: float  # the chance that a spell lasts for the rest of the job


@dataclass
class Fault:
    """plain: always fails. race: fails by `chance`. pollution: fails once `polluter` has run."""

    test: str
    kind: str
    error: str
    chance: float = 1.0
    polluter: str | None = None


@dataclass
class Job:
    number: int
    branch: str
    commit: str
    tests: list[str]
    flakes: dict[str, Flake]
    fault: Fault | None
    rng: Random
    spells: dict[str, str] = field(default_factory=dict)
    executions: int = 0
    commands: int = 0
    fault_seen: bool = False  # in the job's first command

    def execute(self, chosen: list[str] | None = None) -> list[tuple[str, str | None]]:
        """One command: the chosen tests, in the order given, or else the whole suite."""
        self.commands += 1
        chosen = chosen or self.tests
        in_suite, results = len(chosen) > len(self.tests) // 10, []
        ran: set[str] = set()
        for test in chosen:
            error = self._fault(test, ran) or self._flake(test, in_suite)
            results.append((test, error and error.replace("{n}", str(self.rng.randint(100, 700)))))
            ran.add(test)
        self.executions += len(chosen)
        return results

    def _fault(self, test: str, ran: set[str]) -> str | None:
        fault = self.fault
        if not fault or fault.test != test or (fault.polluter and fault.polluter not in ran):
            return None
        if self.rng.random() >= fault.chance:
            return None
        self.fault_seen |= self.commands == 1
        return fault.error

    def _flake(self, test: str, in_suite: bool) -> str | None:
        if not (flake := self.flakes.get(test)):
            return None
        spell = self.spells.pop(test, None)
        if spell == "stuck" or (spell and self.rng.random() < flake.again):
            self.spells[test] = spell
        elif not spell and (in_suite or flake.fails_alone) and self.rng.random() < flake.rate:
            self.spells[test] = "stuck" if self.rng.random() < flake.sticks else "passing"
        return flake.error if test in self.spells else None


class World:
    def __init__(self, shape: str, seed: int) -> None:
        self.rng = rng = Random(f"{shape}/{seed}")
        count, flaky, (low, high) = SHAPES[shape]
        self.tests = [f"suite.{NOUNS[i * len(NOUNS) // count]}::case_{i}" for i in range(count)]
        self.flakes = {
            test: Flake(
                rate=low * (high / low) ** rng.random(),
                error=self._error(FLAKY_ERRORS),
                fails_alone=i % 2 == 1,
                again=rng.uniform(0.1, 0.5) if i % 2 else 0.0,
                sticks=0.5 if i % 10 == 9 else 0.0,
            )
            for i, test in enumerate(rng.sample(self.tests[1:], flaky))
        }
        self.jobs = [self._job(number) for number in range(JOBS)]

    def _error(self, errors: list[str]) -> str:
        return self.rng.choice(errors).replace("{noun}", self.rng.choice(NOUNS))

    def _job(self, number: int) -> Job:
        rng = self.rng
        branch = f"change-{number}" if rng.random() < BRANCH_SHARE else "main"
        fault = self._fault() if branch != "main" and rng.random() < FAULT_SHARE else None
        commit = f"{rng.getrandbits(160):040x}"
        return Job(number, branch, commit, self.tests, self.flakes, fault, Random(commit))

    def _fault(self) -> Fault:
        rng = self.rng
        hits_flaky = rng.random() < FAULT_HITS_FLAKY
        test = rng.choice([t for t in self.tests[1:] if (t in self.flakes) == hits_flaky])
        (kind,) = rng.choices(list(FAULT_KINDS), list(FAULT_KINDS.values()))
        error = self._error(FLAKY_ERRORS if kind == "race" else FAULT_ERRORS)
        if hits_flaky and rng.random() < FAULT_LOOKS_FLAKY:
            error = self.flakes[test].error
        chance = rng.uniform(0.2, 0.7) if kind == "race" else 1.0
        polluter = rng.choice(self.tests[: self.tests.index(test)]) if kind == "pollution" else None
        return Fault(test, kind, error, chance, polluter)


def main(state: Path, chosen: list[str]) -> int:
    fields, started = pickle.loads(state.read_bytes())
    job = load(fields)
    known = [test for test in chosen if test in job.tests]
    # Like most runners: with no match, it runs nothing and exits 0.
    results = job.execute(known) if known or not chosen else []
    state.write_bytes(pickle.dumps((dump(job), started)))
    cases = "".join(
        '<testcase classname="{}" name="{}" time="1">{}</testcase>\n'.format(
            *test.split("::"), f'<failure message="{html.escape(error)}"/>' if error else ""
        )
        for test, error in results
    )
    at = f"{started}:{min(job.commands, 59):02}:00Z"
    Path("report.xml").write_text(f'<testsuite name="live" timestamp="{at}">\n{cases}</testsuite>')
    return 1 if any(error for _, error in results) else 0


def dump(job: Job) -> dict[str, Any]:
    flakes = {test: vars(flake) for test, flake in job.flakes.items()}
    return vars(job) | {"flakes": flakes, "fault": job.fault and vars(job.fault)}


def load(fields: dict[str, Any]) -> Job:
    flakes = {test: Flake(**flake) for test, flake in fields["flakes"].items()}
    parts: dict[str, Any] = {
        "flakes": flakes,
        "fault": fields["fault"] and Fault(**fields["fault"]),
    }
    return Job(**fields | parts)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
