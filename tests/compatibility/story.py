"""The history that release 1 was given, and the questions that it was asked.

Changing it means writing the fixtures again: see `write_fixtures.py`.
"""

import json
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from flakeband.quarantine.lapsing import without_expired_holds

# The servers' clocks are set, so that no hold runs out and no evidence ages with the years.
WRITTEN = datetime(2026, 2, 2, tzinfo=UTC)
OPENED = WRITTEN + timedelta(hours=1)
PIPELINES = 150
# Orders are given after the first stretch. The last waits in the spool.
BEFORE_ORDERS, AFTER_ORDERS, SPOOLED = range(144), range(144, 147), range(147, PIPELINES)

# Each test has its own errors, or their failing together would be an incident.
FLAKE, FAULT, NEW_FAULT = "TimeoutError: {} took 250 ms", "KeyError: {}", "ValueError: bad {}"
POLICY = """\
mode = "quarantine"

[routing]
lead = "@lead"

[[tests]]
match = "cart::guarded"
never_quarantine = true

[[benches]]
match = "rig-*"
owner = "@lab"
"""

_FLAKY = "." * 90 + "f...." * 12
# A mark for each pipeline: `.` passes, `f` fails and passes on retry, `F` fails.
ON_LINUX = {
    "cart::healthy": "." * PIPELINES,
    "cart::flaky": _FLAKY,
    "cart::claimed": "." * 91 + "f.." * 19 + "..",
    "cart::guarded": _FLAKY,
    "cart::old_name": _FLAKY,
    "cart::on_probation": "." * 90 + "f...." * 10 + "." * 10,
    "cart::held": "." * 140 + "F" * 10,
    "cart::broken": "." * 138 + "F" * 12,
    # Two failures when the fixtures are written, and the third in the spool.
    "cart::breaking": "." * 145 + "F" * 5,
    "cart::flaky_then_broken": "." * 60 + "f........." * 8 + "F" * 10,
    "cart::flaky_on_mac": "." * PIPELINES,
}
# Every third pipeline also runs these on a Mac.
ON_MAC = {"cart::healthy": "." * PIPELINES, "cart::flaky_on_mac": "." * 60 + "f........" * 10}
TESTS = [*ON_LINUX, "cart::new_name"]
ROUTES = [
    ("shop", "quarantine"), ("shop", "summary"), ("shop", "policy"), ("shop", "audit"),
    ("shop", "label-examples"), ("shop", "causes"), ("lab", "quarantine"), ("lab", "summary"),
]  # fmt: skip


def job(name, at, marks, error=None, **fields):
    """History lines."""
    known = {"project": "shop", "job_id": name, "started_at": at.isoformat(), "branch": "main"}
    for test, mark in marks.items():
        subject = test.partition("::")[2].replace("new_name", "old_name")
        text = (error or (FLAKE if mark == "f" else FAULT)).format(subject)
        statuses = {".": ["pass"], "f": ["fail", "pass"], "F": ["fail"]}[mark]
        for number, status in enumerate(statuses, 1):
            line = known | {"test_id": test, "status": status, "attempt": number} | fields
            yield line | ({"error_message": text} if status == "fail" else {})


def shop(pipelines):
    for n in pipelines:
        at = WRITTEN - timedelta(hours=PIPELINES - n)
        shared = {"run_id": f"pipeline-{n}", "commit_sha": f"{n:07x}" + "c" * 33}
        marks = {test: marks[n] for test, marks in ON_LINUX.items()}
        if n >= AFTER_ORDERS.start:
            marks["cart::new_name"] = marks.pop("cart::old_name")
        yield from job(f"linux-{n}", at, marks, env_id="linux", **shared)
        if n % 3 == 0:
            marks = {test: marks[n] for test, marks in ON_MAC.items()}
            yield from job(f"mac-{n}", at, marks, env_id="mac", **shared)
        if n % 20 == 15:
            marks = {"cart::healthy": ".", "cart::flaky": "f"}
            change = {"branch": f"change-{n}", "commit_sha": f"{n:07x}" + "d" * 33}
            yield from job(f"change-{n}", at, marks, env_id="linux", **change)


def lab(jobs=range(48)):
    """Four boards. In the second half, other tests fail in each job of the last."""
    for n in jobs:
        marks = {f"bus::read_{test}": "." for test in range(20)}
        if n % 4 == 3 and n > 24:
            for test in range(3):
                marks[f"bus::read_{(n // 4 * 3 + test) % 20}"] = "F"
        bench = {"hardware_id": f"rig-{n % 4}", "env_id": "arm", "env_tier": "target_hw"}
        at, commit = WRITTEN - timedelta(hours=60 - n), f"{n:07x}" + "b" * 33
        for line in job(f"bench-{n}", at, marks, project="lab", commit_sha=commit, **bench):
            if line["status"] == "fail":
                line["error_message"] = f"OSError: bus {'xyz'[int(line['test_id'][10:]) % 3]} hung"
            yield line


def change(error):
    """A pull request in which some tests fail. They are too few to be an incident."""
    for test in TESTS:
        marks = {f"cart::other_{n}": "." for n in range(20)} | {test: "F"}
        fields = {"branch": "a-change", "commit_sha": "e" * 40, "env_id": "linux"}
        yield from job(f"asks-{test}", WRITTEN, marks, error, **fields)


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def _gate_at(moment):
    """A gate ends holds by its own clock, which must agree with the server's."""
    now = int(moment.timestamp() * 1000)
    name = "flakeband.sidecar.delivery.connection.without_expired_holds"
    return patch(name, lambda listing, _: without_expired_holds(listing, now))


def rulings(platform, *options):
    """What the gate makes of each test's failing with the known flake, and with a new error."""
    found = {}
    for name, error in ("flake", FLAKE), ("fault", NEW_FAULT):
        report = write(platform.folder / "change.jsonl", change(error))
        with _gate_at(OPENED):
            ruling = json.loads(platform.run("gate", report, "--json", *options, code=1).stdout)
        found[name] = {
            verdict: {decision["test_id"]: decision["rule"] for decision in decisions}
            for verdict, decisions in ruling["decisions"].items()
        }
    return found


def answers(platform):
    platform.gateway.settle("shop")
    return {
        **{f"{project}/{route}": platform.get(project, route) for project, route in ROUTES},
        "tests": {test: platform.get("shop", "test", id=test) for test in TESTS},
        "rulings": rulings(platform),
    }
