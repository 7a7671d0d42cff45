"""Small histories for tests.

    story = Story().runs("." * 40 + "f..f")
    assert story.card().quarantined
    assert story.gate(branch="change-1").excused

Each mark is a job, an hour after the last and on a commit of its own:
`.` passes, `f` fails and passes on retry, `F` fails, `s` is skipped.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from flakeband.backtest import Backtest
from flakeband.backtest.jobs import JobSequence
from flakeband.changes import NO_CHANGE
from flakeband.events import BandTransition, Command, Finding, QuarantineList, Result
from flakeband.policy import parse_policy
from flakeband.scoring.scorecard import scorecard

SHARED = Path(__file__).resolve().parents[2] / "shared"

START = datetime(2026, 1, 5, tzinfo=UTC)
PROJECT = "shop"
TEST = "tests/test_cart.py::test_total"
FLAKE = "TimeoutError: no answer after 250 ms"
FAULT = "KeyError: 'discount'"
_STATUSES = {".": ["pass"], "f": ["fail", "pass"], "F": ["fail"], "s": ["skip"]}


class Story:
    def __init__(self, policy="", neighbours=30):
        self.backtest = Backtest(parse_policy(policy))
        self.neighbours = [f"tests/test_other.py::test_{n}" for n in range(neighbours)]
        self.sequence = JobSequence(QuarantineList(project=PROJECT, policy=self.backtest.policy))
        self.now = START
        self.jobs = 0
        self.results, self.attempts, self.outputs = [], [], []

    def runs(self, marks, error=FLAKE, hours=1, **fields):
        for mark in marks:
            self.job({TEST: mark}, error, hours, **fields)
        return self

    def job(self, marks, error=FLAKE, hours=1, **fields):
        """One job, with a mark for each test that is named. The others pass."""
        results = self.results_of(marks, error, hours, **fields)
        attempts, job = self.sequence.events(results)
        self.results += results
        self.attempts += attempts
        self.outputs += self.backtest.learn(attempts, job)
        return self

    def gate(self, error=FLAKE, change=NO_CHANGE, marks=None, **fields):
        """The ruling on one more job, in which the test fails. Nothing is learned."""
        attempts, _ = self.sequence.events(self.results_of(marks or {TEST: "F"}, error, **fields))
        return self.backtest.gate(attempts, change)

    def rule(self, *args, **fields):
        ruling = self.gate(*args, **fields)
        return next(d.rule for d in ruling.blocking + ruling.excused if d.test_id == TEST)

    def order(self, action, test=TEST, **fields):
        self.jobs += 1
        known = {"command_id": f"order-{self.jobs}", "actor": "@cart", "reason": "looked into it"}
        at = int(self.now.timestamp() * 1000)
        command = Command(project=PROJECT, test_id=test, action=action, at=at, **known | fields)
        self.outputs += self.backtest.learn([command])
        return self

    def card(self, test=TEST):
        return scorecard(self.backtest.state(PROJECT, test), self.backtest.policy)

    def causes(self, test=TEST):
        return {cause.kind: cause for cause in self.card(test).causes}

    def transitions(self, test=TEST):
        return [o for o in self.outputs if isinstance(o, BandTransition) and o.test_id == test]

    def findings(self, kind):
        return [o for o in self.outputs if isinstance(o, Finding) and o.kind == kind]

    def write(self, path):
        path.write_bytes(msgspec.json.Encoder().encode_lines(self.results))
        return path

    def results_of(self, marks, error=FLAKE, hours=1, **fields):
        """The next job, of which nothing is learned."""
        self.jobs += 1
        self.now += timedelta(hours=hours)
        known = {
            "project": PROJECT,
            "job_id": f"job-{self.jobs}",
            "started_at": self.now,
            "branch": "main",
            "commit_sha": f"{self.jobs:07x}" + "c" * 33,
            "env_id": "linux",
        }
        return [
            Result(
                test_id=test,
                status=status,
                attempt=number,
                error_message=error if status == "fail" else None,
                **known | fields,
            )
            for test, mark in (dict.fromkeys(self.neighbours, ".") | marks).items()
            for number, status in enumerate(_STATUSES[mark], 1)
        ]


def sound(policy="", runs=40, **fields):
    return Story(policy).runs("." * runs, **fields)


def quarantined(policy=""):
    """A test that flakes in about one run of five, and is held for it."""
    return sound(policy).runs("f...." * 6)
