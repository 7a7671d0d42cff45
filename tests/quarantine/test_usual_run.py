"""A job that depends on an excuse must have run what the default branch usually runs."""

import json

import msgspec
import pytest

from flakeband.changes import NO_CHANGE, Change
from flakeband.events import QuarantineEntry, QuarantineList, Result, Suite
from flakeband.job_events import job_events
from flakeband.policy import parse_policy
from flakeband.quarantine.usual_run import falls_short_of_usual_run
from flakeband.triage import project, recent_jobs
from tests.builders import START, TEST, quarantined
from tests.sidecar.stage import flakeband

SKIPPED, TOO_FEW = "this job skipped", "tests are missing"


class Branch:
    """Jobs of the default branch. Tests are numbered, and `t7::a` is in the file `t7`."""

    def __init__(self, policy=""):
        self.listing = QuarantineList(project="shop", policy=parse_policy(policy))
        self.state, self.jobs = None, 0

    def job(self, passes, skips=(), fails=(), backfill=False, **fields):
        self.jobs += 1
        known = {"job_id": str(self.jobs), "started_at": START, "commit_sha": str(self.jobs)}
        statuses = dict.fromkeys(passes, "pass") | dict.fromkeys(skips, "skip")
        results = [
            Result(test_id=f"t{number}::a", status=status, **known | fields)
            for number, status in (statuses | dict.fromkeys(fails, "fail")).items()
        ]
        return job_events(results, self.listing, backfill=backfill)

    def ran(self, *args, told=None, **fields):
        job = msgspec.structs.replace(self.job(*args, **fields)[1], **told or {})
        self.state, outputs = project.step(self.state, job, lambda *_: self.listing.policy)
        for output in outputs:
            if isinstance(output, Suite):
                self.listing.usual_runs = output.usual_runs
        return self

    def gate(self, *args, change=NO_CHANGE, **fields):
        attempts, job = self.job(*args, fails=[0], branch="change", **fields)
        return " ".join(falls_short_of_usual_run(attempts, job, self.listing, change))


def test_a_job_must_run_four_fifths_of_the_smallest_recent_one():
    main = Branch().ran(range(120)).ran(range(100))
    assert not main.gate(range(80))
    assert "ran 79 and recent jobs of the default branch" in main.gate(range(79))
    assert not Branch("gate.usual_share = 0.5").ran(range(100)).gate(range(50))
    assert not Branch("gate.usual_commits = 0").ran(range(100)).gate(range(1), skips=[1])


def test_only_jobs_of_the_same_environment_and_suite_are_compared():
    main = Branch().ran(range(100), env_id="linux", suite="web").ran(range(5), env_id="linux")
    assert TOO_FEW in main.gate(range(5), env_id="linux", suite="web")
    assert not main.gate(range(5), env_id="linux")
    assert not main.gate(range(1), skips=[1], env_id="macos", suite="web")


def test_a_test_that_usually_runs_may_be_skipped_only_by_a_change_to_its_file():
    main = Branch().ran(range(100), skips=[9])
    assert not main.gate(range(100), skips=[9])
    assert "does not skip (t8::a)" in main.gate(range(100), skips=[8])
    assert not main.gate(range(100), skips=[8], change=Change(frozenset({"t8"})))
    assert SKIPPED in main.gate(range(100), skips=[7, 8], change=Change(frozenset({"t8"})))


@pytest.mark.parametrize(("mode", "stays_red"), [("block", False), ("quarantine", True)])
def test_red_tests_that_flakeband_deselects_are_not_missed(mode, stays_red):
    main = Branch(f'mode = "{mode}"').ran(range(10))
    main.listing.entries = [
        QuarantineEntry(project="shop", test_id=f"t{n}::a", sequence=1, at=0, band="red")
        for n in (7, 8, 9)
    ]
    assert bool(main.gate(range(7), skips=[7])) == stays_red
    assert TOO_FEW in main.gate(range(4))


def test_many_shards_may_trade_tests():
    main = Branch()
    for shard in range(50):
        tests = range(shard * 100, shard * 100 + 10 + shard)
        main.ran(tests, skips=[tests[1]], commit_sha="one")
    assert not main.gate(range(4000, 4010), skips=[101, 4901])
    assert TOO_FEW in main.gate(range(4000, 4005))


@pytest.mark.parametrize(
    "how",
    [
        {"fails": [0]},
        {"told": {"runner_exit": 137}},
        {"cut_short": True},
        {"backfill": True},
        {"uncommitted": True},
        {"branch": "change"},
    ],
)
@pytest.mark.parametrize("comes_first", [True, False])
def test_a_job_that_may_not_be_whole_does_not_lower_the_bar(how, comes_first):
    main = Branch() if comes_first else Branch().ran(range(100))
    main.ran(range(10), skips=[5], **how)
    if comes_first:
        main.ran(range(100))
    assert TOO_FEW in main.gate(range(10))
    assert SKIPPED in main.gate(range(100), skips=[5])


@pytest.mark.parametrize("how", [{"fails": [0]}, {"backfill": True}])
def test_such_a_job_is_better_than_none(how):
    assert TOO_FEW in Branch().ran(range(100), **how).gate(range(10))


def test_a_failed_job_counts_if_it_is_known_to_have_finished():
    main = Branch().ran(range(100)).ran(range(10), fails=[0], told={"complete": True})
    assert not main.gate(range(10))


def test_what_is_usual_follows_the_recent_commits():
    main = Branch("gate.usual_commits = 2").ran(range(10), skips=[1, 2]).ran(range(99), skips=[2])
    assert not main.gate(range(12), skips=[1, 2])
    main.ran(range(99))
    assert TOO_FEW in main.gate(range(12))
    assert "(t1::a)" in main.gate(range(99), skips=[1, 2])


def test_skipped_tests_are_counted_where_release_1_did_not_name_them():
    main = Branch().ran(range(100), skips=[1, 2], told={"skipped_tests": None})
    assert not main.gate(range(100), skips=[1, 2])
    assert "skipped 3 of its tests" in main.gate(range(100), skips=[1, 2, 3])


def test_the_list_grows_with_skipped_tests_alone_and_only_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(recent_jobs, "MOST_SKIPPED_TESTS", 100)
    main = Branch().ran(range(3000), skips=range(1, 61)).ran(range(3000), skips=range(1, 61))
    assert len(msgspec.json.encode(main.listing.usual_runs)) < 450
    main.ran(range(100), skips=range(1, 51), env_id="macos")
    assert [run.skipped_tests is None for run in main.listing.usual_runs] == [True, False]
    assert not main.gate(range(3000), skips=range(1, 61))
    assert SKIPPED in main.gate(range(3000), skips=range(1, 62))


def test_replay_does_not_count_such_a_job_as_saved(tmp_path):
    story = quarantined().job({TEST: "F"}, branch="whole")
    story.job({TEST: "F", story.neighbours[0]: "s"}, branch="short")
    history = story.write(tmp_path / "history.jsonl")
    lines = map(json.loads, flakeband("replay", "--json", history).stdout.splitlines())
    *_, whole, short = [line for line in lines if line["type"] == "gate"]
    assert (whole["excused"], whole["obstacles"]) == ([TEST], [])
    assert story.neighbours[0] in short["obstacles"][0]
    assert "Blocked: usual run" in flakeband("replay", history).stdout
