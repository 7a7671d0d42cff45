"""The simulated month leaves no view, and no gauge, with nothing to show."""

import pytest

from flakeband.events.terms import DAY
from flakeband_services.demo.month import PROJECT, load_month
from tests.gateway.stack import running, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def robots(tmp_path_factory):
    with running(tmp_path_factory.mktemp("month")) as stack:
        load_month(stack.log, stack.clock())
        stack.settle()
        yield stack.project(name=PROJECT)


def test_every_view_has_something_in_it(robots):
    overview = robots.get("overview")
    assert all(overview["standing"]["bands"].values())
    assert overview["queue"]
    assert any(day["saved"] for day in overview["days"])
    assert len(overview["root_causes"]["shares"]) == 5
    assert overview["root_causes"]["mean_hours_to_root_cause"] > 0
    boards = [board["health"] for board in robots.get("benches")["boards"]]
    assert [board["hardware_id"] for board in boards if board["flagged"]] == ["rig-04"]
    assert "incident" in {found["kind"] for found in robots.get("findings", limit=1000)["items"]}
    listed = {section["key"] for section in robots.get("review")["sections"] if section["total"]}
    assert listed >= {"newly_red", "no_verdict", "unmoved", "unowned"}
    worst = [
        robots.get("test", id=row["test_id"]) for row in robots.get("tests", limit=25)["items"]
    ]
    causes = {cause["kind"] for test in worst for cause in test["causes"]}
    assert causes == {"broken", "drift", "environment_bound", "time_sync"}


def test_the_gauges_follow_the_project_and_name_no_test(robots):
    stack, gauges = robots.stack, robots.stack.app.state.gauges

    def read():
        gauges.refresh()
        samples = [sample for family in gauges.collect() for sample in family.samples]
        labels = {name for s in samples for name in s.labels}
        assert labels == {"project", "band", "quarantine", "topic"}
        return {
            (s.name.removeprefix("flakeband_project_"), *list(s.labels.values())[1:]): s.value
            for s in samples
        }

    summary, found = robots.get("summary"), read()
    assert found["quarantined_tests",] == summary["quarantined"]
    assert found["tests", "red"] == summary["bands"]["red"]
    assert found["flagged_boards",] == 1
    assert found["expected_green_ratio", "without"] < found["green_target_ratio",]
    assert found["last_job_timestamp_seconds",] == pytest.approx(stack.clock() / 1000, abs=600)
    assert found["overdue_tests", "red"] == 0

    [red] = robots.get("lists/red")
    until(lambda: robots.get("test", id=red)["deadline"])
    stack.ahead += 3 * DAY
    until(lambda: read()["overdue_tests", "red"] == 1)
    robots.order("verdict", red, verdict="observe", root_cause="defect").raise_for_status()
    stack.settle()
    assert read()["overdue_tests", "red"] == 0


def test_a_rebuild_keeps_every_band_and_verdict(robots):
    def standings():
        rows = robots.get("tests", limit=1000)["items"]
        cards = [robots.get("test", id=row["test_id"]) for row in rows if row["band"] != "green"]
        return {card["test_id"]: (card["band"], card["verdict"]) for card in cards}

    before = standings()
    assert robots.cli("rebuild").exit_code == 0
    robots.stack.settle()
    assert standings() == before
    assert any(verdict for _, verdict in before.values())
