"""A result gets the commit and branch that it really ran on, or none, and is counted once."""

import os

import pytest

from tests.sidecar.stage import FAULT, flakeband, junit

CHANGE_COMMIT = "c" * 40


@pytest.fixture
def tip(repository, here, gateway):
    (here / "a.xml").write_text(junit(a=FAULT))
    return repository.commit({"shop.py": "1", "lock": "1"})


@pytest.fixture
def published(gateway):
    def published(*options):
        assert flakeband("publish", "a.xml", *options).exit_code == 0
        attempt, job = gateway.attempts[-1], gateway.jobs[-1]
        assert job.default_branch == attempt.default_branch
        return attempt.commit_sha, attempt.branch, attempt.change_id, attempt.default_branch

    return published


def test_old_reports_get_neither_todays_commit_nor_todays_job(tip, here, gateway, ci):
    ci({}, GITHUB_EVENT_NAME="workflow_dispatch", GITHUB_SHA=tip)
    (here / "b.xml").write_text(junit(a=None))
    flakeband("publish", "--backfill", "a.xml", "b.xml")
    assert len({job.job_id for job in gateway.jobs}) == 2
    for attempt in gateway.attempts:
        assert (attempt.commit_sha, attempt.run_id, attempt.test_blob) == (None, None, None)
        assert attempt.default_branch


def test_flags_still_say_where_old_reports_ran(tip, published):
    options = "--backfill", "--commit", "abc", "--branch", "change"
    assert published(*options) == ("abc", "change", None, False)


@pytest.mark.parametrize("told_by", ["its time", "its file"])
def test_a_report_older_than_the_commit_is_not_of_it(tip, here, published, told_by):
    assert published()[0] == tip
    if told_by == "its time":
        (here / "a.xml").write_text(junit('timestamp="2020-01-01T00:00:00"', a=FAULT))
    else:
        os.utime(here / "a.xml", (1_600_000_000, 1_600_000_000))
    assert published()[0] is None
    assert "older than the commit" in flakeband("publish", "a.xml").stderr
    assert published("--commit", tip)[0] == tip


def test_edited_code_is_neither_a_commit_nor_the_default_branch(tip, here, gateway, published):
    (here / "shop.py").write_text("2")
    assert published("--branch", "main") == (None, "main", None, False)
    assert gateway.attempts[0].uncommitted
    assert "shop.py has uncommitted edits" in flakeband("publish", "a.xml").stderr


@pytest.mark.parametrize("name", ["GITLAB_CI", "TEAMCITY_VERSION", "FLAKEBAND_COMMIT"])
def test_a_build_that_writes_tracked_files_still_gives_evidence(
    tip, here, gateway, ci, published, name
):
    ci(**{name: tip})
    (here / "lock").write_text("2")
    assert published() == (tip, "main", None, True)
    assert not gateway.attempts[0].uncommitted


def test_tests_that_write_tracked_files_still_give_evidence(tip, gateway):
    flakeband("run", "--report", "b.xml", "--", "sh", "-c", "echo 2 > lock; cp a.xml b.xml")
    [attempt] = gateway.attempts
    assert (attempt.commit_sha, attempt.default_branch, attempt.uncommitted) == (tip, True, False)


def test_a_commit_that_is_not_pushed_is_not_on_the_default_branch(tip, repository, published):
    repository.git("update-ref", "refs/remotes/origin/main", tip)
    assert published() == (tip, "main", None, True)
    local = repository.commit({"shop.py": "2"})
    assert published() == (local, "main", None, False)


def earlier_run(event, branch, **more):
    return {
        "workflow_run": {"event": event, "head_sha": CHANGE_COMMIT, "head_branch": branch} | more
    }


@pytest.mark.parametrize(
    ("name", "event", "expected"),
    [
        (
            "workflow_run",
            earlier_run("pull_request", "change", pull_requests=[{"number": 12}]),
            (CHANGE_COMMIT, "change", "12", False),
        ),
        (  # from a fork's main, for which GitHub lists no pull request
            "workflow_run",
            earlier_run("pull_request", "main", pull_requests=[]),
            (CHANGE_COMMIT, "main", None, False),
        ),
        ("workflow_run", earlier_run("push", "change"), (CHANGE_COMMIT, "change", None, False)),
        ("workflow_run", earlier_run("push", "main"), (CHANGE_COMMIT, "main", None, True)),
        ("workflow_run", earlier_run("issue_comment", "main"), (None, None, None, False)),
        ("issue_comment", {"issue": {"number": 12, "pull_request": {}}}, (None, None, "12", False)),
        (
            "pull_request_target",
            {"pull_request": {"number": 12, "head": {"sha": CHANGE_COMMIT, "ref": "change"}}},
            (CHANGE_COMMIT, "change", "12", False),
        ),
    ],
)
def test_a_github_job_about_a_change_is_not_of_the_tip_that_it_starts_from(
    tip, ci, published, name, event, expected
):
    ci(event, GITHUB_EVENT_NAME=name, GITHUB_SHA=tip)
    assert published() == expected


@pytest.mark.parametrize(
    ("name", "number"), [("issue_comment", "12"), ("repository_dispatch", None)]
)
def test_a_github_job_that_checks_out_a_change_is_of_that(
    tip, repository, ci, published, name, number
):
    ci({"issue": {"number": 12, "pull_request": {}}}, GITHUB_EVENT_NAME=name, GITHUB_SHA=tip)
    repository.git("checkout", "-qb", "change")
    head = repository.commit({"shop.py": "2"})
    assert published() == (head, "change", number, False)


@pytest.mark.parametrize("checked_out", [False, True])
def test_a_gerrit_change_is_its_patch_set_until_it_is_merged(
    tip, repository, ci, published, checked_out
):
    repository.git("checkout", "-q", "--detach")
    patch_set = repository.commit({"shop.py": "2"})
    repository.git("checkout", "-q", patch_set if checked_out else tip)
    ci(JENKINS_URL="https://ci.example", BUILD_TAG="7", GIT_COMMIT=tip, GIT_BRANCH="origin/main")
    ci(GERRIT_CHANGE_NUMBER=12, GERRIT_PATCHSET_REVISION=patch_set, GERRIT_BRANCH="main")
    assert published() == (patch_set, "changes/12", "12", False)
    repository.git("checkout", "-q", patch_set)
    ci(GERRIT_EVENT_TYPE="change-merged", GIT_COMMIT=patch_set)
    assert published() == (patch_set, "main", None, True)


def run_with_two_reports(here, suite=""):
    (here / "one").write_text(junit(suite, a=FAULT))
    (here / "two").write_text(junit(suite, b=None))
    flakeband("run", "--report", "*.xml", "--", "sh", "-c", "cp one 1.xml; cp two 2.xml")


def counted(gateway):
    return len({a.attempt_id for a in gateway.attempts}), len({j.job_key for j in gateway.jobs})


@pytest.mark.parametrize("suite", ["", 'timestamp="2026-01-01T00:00:00"'])
@pytest.mark.parametrize("again", [["1.xml", "2.xml"], ["2.xml"], ["--backfill", "*.xml"]])
def test_reports_that_run_has_published_count_once(here, gateway, suite, again):
    run_with_two_reports(here, suite)
    assert flakeband("publish", *again).exit_code == 0
    assert counted(gateway) == (2, 1)


def test_another_run_or_destination_counts_again(here, gateway):
    run_with_two_reports(here)
    run_with_two_reports(here)
    assert counted(gateway) == (4, 2)
    flakeband("publish", "1.xml", "--project", "another")
    flakeband("publish", "1.xml", "--commit", "another")
    assert counted(gateway) == (6, 4)
