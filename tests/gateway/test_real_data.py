"""Real reports and a real history, through a real server process and the commands."""

import gzip
import json
from collections import Counter

import pytest
from click.testing import CliRunner

from flakeband.cli import main
from tools.servers import Server

pytestmark = pytest.mark.slow

STATUSES = "SELECT status, count() AS n FROM attempts WHERE project = '{}' GROUP BY status"
# All that history holds, but for the instant at which a row was stored.
EVERYTHING = " UNION ALL ".join(
    f"SELECT '{table}' AS name, count() AS rows, sum(cityHash64({row})) AS digest FROM {table}"
    for table, row in {
        "attempts": "attempt_id, started_at, status, received_at",
        **dict.fromkeys(["jobs", "scorecards", "transitions", "findings"], "body"),
    }.items()
)


@pytest.fixture(scope="module")
def server(shared, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("real") / "data") as made:
        yield made.ready()


@pytest.fixture
def cli(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = {
        "FLAKEBAND_URL": server.url,
        "FLAKEBAND_DATA": str(server.data),
        "FLAKEBAND_STATE_DIR": str(tmp_path),
    }

    def run(*arguments):
        done = CliRunner().invoke(main, [*map(str, arguments), "--json"], env=environment)
        assert done.exit_code == 0, done.output
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def publish_twice(cli, server, path, project):
    """What `top` says afterwards."""
    views = []
    for _ in range(2):
        cli("publish", path, "--project", project)
        server.settle(project)
        stored = sorted(cli("sql", EVERYTHING), key=lambda table: table["name"])
        views.append((cli("top", "-n", 0, "--project", project)[0], stored))
    assert views[0] == views[1]
    return views[0][0]


def statuses(cli, project):
    return {row["status"]: row["n"] for row in cli("sql", STATUSES.format(project))}


def test_real_reports_come_out_with_their_counts(cli, server, shared):
    expected = json.loads((shared / "reports/expected.json").read_text())
    reports = [counts for name, counts in expected.items() if name.startswith("junit/")]
    total = {key: sum(r[key] for r in reports) for key in ("passed", "failed", "skipped")}

    top = publish_twice(cli, server, shared / "reports/junit", "junit")

    assert top["summary"]["attempts"] == sum(total.values())
    assert statuses(cli, "junit") == dict(
        zip(["pass", "fail", "skip"], total.values(), strict=True)
    )
    assert sum(test["failed_attempts"] for test in top["items"]) == total["failed"]
    assert sum(test["flaky_runs"] for test in top["items"]) == sum(r["flaky_runs"] for r in reports)
    flaky = next(test for test in top["items"] if test["flaky_runs"])
    [shown] = cli("show", flaky["test_id"], "--project", "junit")
    assert shown["tally"].items() <= flaky.items()


def test_a_real_history_comes_out_with_its_counts(cli, server, shared):
    path = shared / "histories/dune-common.jsonl.gz"
    lines = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]

    top = publish_twice(cli, server, path, "dune")

    assert [top["summary"][key] for key in ("attempts", "tests", "jobs")] == [79_192, 125, 657]
    assert statuses(cli, "dune") == Counter(line["status"] for line in lines)
    attempts = Counter(line["test_id"] for line in lines)
    assert {test["test_id"]: test["attempts"] for test in top["items"]} == attempts
    [shown] = cli("show", "172", "--project", "dune")
    failed = sum(line["test_id"] == "172" and line["status"] == "fail" for line in lines)
    assert (shown["tally"]["failed_attempts"], shown["quarantined"]) == (failed, False)
    assert "broken" in [cause["kind"] for cause in shown["causes"]]
