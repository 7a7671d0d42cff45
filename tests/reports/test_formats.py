"""The formats other than JUnit XML."""

import json

import pytest

from tools.results import read_results


def go(*events):
    """Each event is an action, then perhaps a test, then perhaps its output."""
    rows = [dict(zip(("Action", "Test", "Output"), e.split(" ", 2), strict=False)) for e in events]
    return "".join(json.dumps(row | {"Package": "p"}) + "\n" for row in rows)


def ctrf(*tests, **summary):
    return {"results": {"tests": tests, "summary": summary}}


def trx(results, outcome="Completed"):
    return (
        f'<TestRun xmlns="urn:x"><Results>{results}</Results><TestDefinitions><UnitTest id="1">'
        '<TestMethod className="Shop.Cart, Shop, Version=1"/></UnitTest></TestDefinitions>'
        f'<ResultSummary outcome="{outcome}"/></TestRun>'
    )


def test_go_counts_leaves_and_joins_reruns(runs):
    first = go("run T", "run T/a", "run T/b", "pass T/a", "fail T/b", "fail T", "fail")
    rerun = go("run T", "run T/b", "pass T/b", "pass T", "pass")
    assert runs(f"go: downloading x\n{first}{rerun}") == {
        "p::T/a": ["pass"],
        "p::T/b": ["fail", "pass"],
    }


def test_a_go_parent_that_fails_by_itself_is_a_failure(runs):
    stream = go("run T", "run T/a", "pass T/a", "fail T", "fail")
    assert runs(stream) == {"p::T/a": ["pass"], "p::T": ["fail"]}


def test_a_go_failure_has_what_the_test_logged(read):
    [result] = read(go("run T", "output T     a_test.go:9: got 3\n", "fail T", "fail"))
    assert result.error_message == "got 3"


def test_ctrf_retries(runs):
    listed = [{"status": "failed"}, {"status": "passed"}]
    assert runs(
        ctrf(
            {"name": "counted", "status": "passed", "retries": 2},
            {"name": "listed", "status": "passed", "retries": 1, "retryAttempts": listed},
            {"name": "earlier", "status": "failed", "retries": 1, "retryAttempts": listed[:1]},
        )
    ) == {
        "counted": ["fail", "fail", "pass"],
        "listed": ["fail", "pass"],
        "earlier": ["fail", "fail"],
    }


def test_allure_joins_files_by_history_id_in_the_order_of_time(save, tmp_path):
    for name, status, start in (("a", "passed", 1.8e12), ("b", "broken", 1.7e12)):
        result = {"uuid": name, "historyId": "h", "name": "t", "status": status, "start": start}
        save(result, f"{name}-RESULT.JSON")
    save({"uuid": "c", "children": []}, "c-container.json")
    save("<testsuite><testcase name='quoted'/></testsuite>", "d-attachment.xml")
    assert [(r.test_id, r.status) for r in read_results(tmp_path)] == [("t", "fail"), ("t", "pass")]


def test_trx_rows_are_tests_and_their_parent_is_not(read):
    rows = "".join(
        f'<UnitTestResult testId="1" testName="Adds ({n})" outcome="{outcome}" '
        'duration="00:01:02.5"/>'
        for n, outcome in enumerate(["Passed", "Failed", "NotExecuted"])
    )
    parent = f'<UnitTestResult testName="Adds" outcome="Failed"><InnerResults>{rows}</InnerResults>'
    results = read(trx(f"{parent}</UnitTestResult>"))
    assert [r.status for r in results] == ["pass", "fail", "skip"]
    assert (results[0].test_id, results[0].duration_ms) == ("Shop.Cart::Adds (0)", 62_500)


def test_mochawesome_walks_every_level(runs):
    inner = {"tests": [{"fullTitle": "a b", "fail": True}, {"fullTitle": "a c", "pending": True}]}
    root = {"file": "/test/a.js", "beforeHooks": [], "suites": [{"suites": [inner]}]}
    assert runs({"results": [root]}) == {"test/a.js::a b": ["fail"], "test/a.js::a c": ["skip"]}


def test_pytest_json_gives_the_ids_of_pytests_junit_file(runs):
    test = {"nodeid": "t/test_a.py::C::m[x::y]", "outcome": "rerun", "call": {"outcome": "passed"}}
    assert runs({"exitcode": 0, "tests": [test]}) == {"t.test_a.C::m[x::y]": ["fail", "pass"]}


@pytest.mark.parametrize(
    "content",
    [
        go("start", "run T", "pass T"),
        go("run T", "fail"),
        go("start", "fail"),
        go("run T", "pass T", "pass") + "FAIL\tq [build failed]\n",
        go("run T", "pass T", "pass") + '{"ImportPath":"q","Action":"build-fail"}\n',
        ctrf(failed=1),
        trx("", "Aborted"),
        {"uuid": "u", "fullName": "t"},
        {"exitcode": 2, "tests": []},
        {"exitcode": 1, "tests": [], "collectors": [{"nodeid": "t.py", "outcome": "failed"}]},
        {"results": [{"beforeHooks": [{"title": "before all", "fail": True}]}]},
    ],
)
def test_a_failure_of_the_run_itself_is_a_fault(report, content):
    assert report(content).faults


@pytest.mark.parametrize(
    "content",
    [
        go("run T", "output T panic: nil map\n", "fail T", "fail"),
        {"exitcode": 1, "tests": [], "summary": {"collected": 3}},
        {"stats": {"testsRegistered": 3, "skipped": 2}},
    ],
)
def test_tests_that_never_ran_are_a_doubt(report, content):
    assert report(content).doubts
