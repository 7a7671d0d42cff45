import re
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from flakeband.api.words import one_line
from flakeband.events.terms import DAY
from tests.builders import FAULT, TEST, Story, quarantined
from tests.gateway.stack import AWKWARD


@pytest.fixture(scope="module")
def busy(stack):
    """Fifteen tests that score, the last the highest, and an awkward one that is quarantined."""
    story = Story(neighbours=100)
    for job in range(60):
        marks = {f"t{n:02}": "F" if job >= 59 - n else "." for n in range(14)}
        story.now += timedelta(hours=1)
        story.job({AWKWARD: "f...."[job % 5], "never": "s"}, hours=0, job_id=f"awkward-{job}")
        for test, mark in marks.items():
            neighbours, story.neighbours = story.neighbours, []
            story.job({test: mark}, f"{FAULT} {test}", hours=0, commit_sha=f"{job:040x}")
            story.neighbours = neighbours
    return stack.project(story)


def test_the_work_queue_is_the_top_fifth_of_the_tests_that_score(busy):
    ranked = busy.get("tests", limit=1000)["items"]
    scores = [row["score"] for row in ranked]
    assert scores == sorted(scores, reverse=True)
    assert sum(score > 0 for score in scores) == 15

    queue = [row["test_id"] for row in ranked[:3]]
    assert busy.ask("lists/queue.txt").text.splitlines() == queue
    assert [row["test_id"] for row in busy.get("tests", list="queue")["items"]] == queue
    assert [row["test_id"] for row in busy.get("overview")["queue"]] == queue


def test_pages_cover_a_list_once(busy):
    seen, offset = [], 0
    while offset is not None:
        page = busy.get("tests", limit=50, offset=offset)
        seen += [row["test_id"] for row in page["items"]]
        offset = page["next_offset"]
    assert len(seen) == len(set(seen)) == page["total"] == 115
    assert "query limit" in busy.ask("tests", limit=0).json()["detail"]


def test_an_awkward_name_stays_text_in_queries_and_lists(busy):
    assert busy.get("test", id=AWKWARD)["tally"]["flaky_runs"] == 12
    for words in ("支付 ONERROR", "'\"\\n%2F"):
        assert [row["test_id"] for row in busy.get("tests", q=words)["items"]] == [AWKWARD]
    assert busy.get("lists/quarantined") == [AWKWARD]
    assert busy.ask("lists/quarantined.txt").text == AWKWARD.replace("\x1b", "\\x1b") + "\n"


def test_flake_rate_ranks_only_tests_with_thirty_default_branch_runs(stack, busy):
    assert busy.get("tests", by="flake-rate")["items"][0]["test_id"] == AWKWARD
    young = stack.project(Story(neighbours=0).runs("f.f."))
    assert young.get("tests", by="flake-rate")["total"] == 0


def test_a_sound_test_shows_all_its_runs_though_its_card_is_old(busy):
    detail = busy.get("test", id="tests/test_other.py::test_7")
    assert detail["strip"] == "." * 60
    assert detail["flake_rate"]["runs"] == detail["attempts"] == 60


def test_a_test_that_was_only_skipped_is_known(busy):
    detail = busy.get("test", id="never")
    assert (detail["band"], detail["tally"]["skipped_attempts"], detail["strip"]) == (
        "green",
        60,
        "",
    )


def test_the_review_lists_what_is_stuck_and_keeps_names_as_text(busy):
    sections = {s["key"]: s for s in busy.get("review")["sections"]}
    assert [test["test_id"] for test in sections["no_verdict"]["tests"]] == [AWKWARD]
    assert (sections["unmoved"]["total"], sections["newly_red"]["total"]) == (15, 0)

    parsed = MarkdownIt("commonmark").enable("table").parse(busy.ask("review.md").text)
    inline = [child for token in parsed for child in token.children or ()]
    assert one_line(AWKWARD) in [child.content for child in inline if child.type == "code_inline"]
    assert "html_inline" not in {child.type for child in inline}


def test_the_review_lists_a_test_that_turned_red_this_week(stack):
    story = Story(neighbours=20)
    story.now = datetime.now(UTC) - timedelta(days=4)
    review = stack.project(story.runs("." * 30 + "ff." * 10)).get("review")
    listed = {s["key"]: [test["test_id"] for test in s["tests"]] for s in review["sections"]}
    assert (listed["newly_red"], listed["no_verdict"], listed["unmoved"]) == ([TEST], [], [])
    assert (review["jobs"], review["quarantines"], review["releases"]) == (60, 1, 0)


def test_the_overview_counts_builds_bands_and_errors_by_day(stack):
    shop = stack.project()
    batch = shop.batch(quarantined().runs("F.F"))
    batch.jobs[-3].blocked = False
    shop.publish(batch)

    days = shop.get("overview", days=5)["days"]

    assert days[-1]["day"] == batch.jobs[-1].started_at // DAY * DAY
    assert [day["jobs"] for day in days] == [0, 23, 24, 24, 2]
    assert [day["green"] for day in days] == [0, 23, 24, 24, 1]
    assert [day["saved"] for day in days] == [0, 0, 0, 1, 0]
    assert [day["orange"] for day in days][::2] == [0, 1, 1]
    assert sum(day["reasons"].get("TIMEOUT", 0) for day in days) == 8
    assert shop.get("overview", days=1)["days"][0]["orange"] == 1


def test_benches_show_each_board_by_day(stack):
    story = Story(neighbours=4)
    for board, marks in (("b1", "..F"), ("b2", "..")):
        story.runs(marks, hardware_id=board)
    shop = stack.project(story)
    shop.push('[[benches]]\nmatch = "b1"\nowner = "@lab"')

    benches = shop.get("benches", days=1)

    assert [
        (b["health"]["hardware_id"], b["owner"], b["days"][0]["runs"], b["days"][0]["failing"])
        for b in benches["boards"]
    ] == [("b1", "@lab", 15, 1), ("b2", None, 10, 0)]
    assert benches["environments"] == [
        {"env_id": "linux", "jobs": 5, "green": 4, "runs": 25, "failing": 1}
    ]


def test_openapi_describes_every_body_with_a_schema_that_it_holds(stack):
    answer = stack.http.get("/openapi.json")
    document = answer.json()
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text))
    assert (
        {"TestDetail", "EventBatch", "Attempt"} <= named <= document["components"]["schemas"].keys()
    )
    for path in document["paths"].values():
        for method, operation in path.items():
            assert all(c["schema"] for c in operation["responses"]["200"]["content"].values())
            assert ("requestBody" in operation) == (method in ("post", "put"))
    assert stack.http.get("/docs").status_code == 404
