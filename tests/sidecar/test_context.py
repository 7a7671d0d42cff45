"""What the sidecar works out about a job, from CI variables, git and flags."""

import json

import pytest

from flakeband.sidecar.context.job import Context
from flakeband.sidecar.settings import Settings
from tests.sidecar.stage import FAULT, answer, flakeband, junit

# For each system: a job on the default branch, and what a pull request from a fork's main adds.
SYSTEMS = {
    "GitHub Actions": (
        "GITHUB_ACTIONS=true GITHUB_SHA=abc GITHUB_REF=refs/heads/main GITHUB_HEAD_REF= "
        "GITHUB_RUN_ID=7 GITHUB_JOB=unit GITHUB_RUN_ATTEMPT=1 GITHUB_REPOSITORY=acme/shop",
        "GITHUB_REF=refs/pull/12/merge GITHUB_HEAD_REF=main",
    ),
    "GitLab CI": (
        "GITLAB_CI=true CI_COMMIT_SHA=abc CI_COMMIT_REF_NAME=main CI_DEFAULT_BRANCH=main "
        "CI_JOB_ID=7 CI_JOB_URL=https://ci.example/7 CI_PROJECT_PATH=acme/shop",
        "CI_MERGE_REQUEST_IID=12",
    ),
    "Jenkins": (
        "JENKINS_URL=https://ci.example GIT_COMMIT=abc GIT_BRANCH=origin/main BUILD_TAG=jenkins-7 "
        "BUILD_URL=https://ci.example/7 GIT_URL=git@git.example:acme/shop.git",
        "CHANGE_ID=12 CHANGE_BRANCH=main BRANCH_NAME=PR-12",
    ),
    "Buildkite": (
        "BUILDKITE=true BUILDKITE_COMMIT=abc BUILDKITE_BRANCH=main BUILDKITE_JOB_ID=7 "
        "BUILDKITE_PIPELINE_DEFAULT_BRANCH=main BUILDKITE_PULL_REQUEST=false "
        "BUILDKITE_BUILD_URL=https://ci.example/1 BUILDKITE_REPO=https://git.example/acme/shop",
        "BUILDKITE_PULL_REQUEST=12",
    ),
    "CircleCI": (
        "CIRCLECI=true CIRCLE_SHA1=abc CIRCLE_BRANCH=main CIRCLE_WORKFLOW_JOB_ID=7 "
        "CIRCLE_NODE_INDEX=0 CIRCLE_BUILD_URL=https://ci.example/7 "
        "CIRCLE_PROJECT_USERNAME=acme CIRCLE_PROJECT_REPONAME=shop",
        "CIRCLE_PULL_REQUEST=https://git.example/acme/shop/pull/12",
    ),
    "Azure Pipelines": (
        "TF_BUILD=True BUILD_SOURCEVERSION=abc BUILD_SOURCEBRANCH=refs/heads/main BUILD_BUILDID=7 "
        "SYSTEM_JOBID=j SYSTEM_JOBATTEMPT=1 SYSTEM_COLLECTIONURI=https://ci.example/ "
        "BUILD_REPOSITORY_NAME=acme/shop",
        "BUILD_SOURCEBRANCH=refs/pull/12/merge BUILD_SOURCEBRANCHNAME=merge "
        "SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/main",
    ),
}


@pytest.fixture
def detect(here, monkeypatch):
    def detect(*texts, **flags):
        for pair in " ".join(texts).split():
            monkeypatch.setenv(*pair.split("=", 1))
        return Context(Settings.of(**flags))

    return detect


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_is_detected_and_a_pull_request_is_never_the_default_branch(
    detect, gateway, here, system
):
    (here / "a.xml").write_text(junit(a=FAULT))
    for variables in SYSTEMS[system]:
        assert detect(variables).ci.system == system
        flakeband("publish", "a.xml")
    for attempt in gateway.attempts:
        assert (attempt.commit_sha, attempt.branch, attempt.env_tier) == (
            "abc",
            "main",
            "ci_runner",
        )
        assert "7" in attempt.job_id
        assert "7" in attempt.job_url
        assert "shop" in attempt.project
    assert [(a.default_branch, a.change_id) for a in gateway.attempts] == [
        (True, None),
        (False, "12"),
    ]


@pytest.mark.parametrize(
    ("system", "again"),
    [
        ("GitHub Actions", "GITHUB_RUN_ATTEMPT=2"),
        ("GitHub Actions", "RUNNER_NAME=second"),
        ("Jenkins", "STAGE_NAME=other"),
        ("CircleCI", "CIRCLE_NODE_INDEX=1"),
        ("Azure Pipelines", "SYSTEM_JOBATTEMPT=2"),
    ],
)
def test_a_rerun_leg_or_shard_is_another_job(detect, system, again):
    assert detect(SYSTEMS[system][0]).fields["job_id"] != detect(again).fields["job_id"]


def test_matrix_legs_are_neither_retries_nor_duplicates(detect, gateway, here):
    detect(SYSTEMS["GitHub Actions"][0])
    for error in (FAULT, None):
        (here / "a.xml").write_text(junit(a=error))
        flakeband("publish", "a.xml")
    first, second = gateway.attempts
    assert first.attempt_id != second.attempt_id
    assert first.report_digest != second.report_digest
    assert first.env_ambiguous
    assert "env_ambiguous" not in detect(env="py312").fields


def test_shards_share_an_environment(detect, monkeypatch):
    monkeypatch.setenv("CI_JOB_NAME", "unit 2/5")
    assert detect(SYSTEMS["GitLab CI"][0]).fields["env_id"].endswith("/unit")


def test_githubs_default_branch_comes_from_its_event_and_is_never_a_tag(detect, here):
    (here / "event.json").write_text(json.dumps({"repository": {"default_branch": "trunk"}}))
    variables = SYSTEMS["GitHub Actions"][0], "GITHUB_EVENT_PATH=event.json"
    assert detect(*variables).fields["default_branch"] is False
    assert detect("GITHUB_REF=refs/heads/trunk").fields["default_branch"] is True
    assert detect("GITHUB_REF=refs/tags/trunk").fields["default_branch"] is False


def test_git_is_the_fallback_and_edited_code_is_no_commit(detect, repository, here):
    commit = repository.commit({"a": "1"})
    assert (detect().fields["commit_sha"], detect().fields["branch"]) == (commit, "main")
    (here / "a").write_text("2")
    assert "commit_sha" not in detect().fields
    assert detect(SYSTEMS["Buildkite"][0], "BUILDKITE_COMMIT=HEAD").fields["commit_sha"] == commit


def test_evidence_is_keyed_on_the_commit_that_is_checked_out(detect, repository):
    named, head = repository.commit({"a": "1"}), repository.commit({"a": "2"})
    assert detect(SYSTEMS["GitLab CI"][0], f"CI_COMMIT_SHA={named}").fields["commit_sha"] == head


def test_flags_win_over_variables_and_those_over_the_ci(detect):
    variables = SYSTEMS["GitLab CI"][0], "FLAKEBAND_BOARD=b1 FLAKEBAND_TIER=target-hw"
    fields = detect(*variables, board="b2", commit="def", clock_offset_ms="-3,5").fields
    assert (fields["hardware_id"], fields["env_tier"]) == ("b2", "target_hw")
    assert (fields["commit_sha"], fields["clock_offset_ms"]) == ("def", -3.5)


def test_doctor_tells_what_it_sees_and_publishes_nothing(detect, gateway, here):
    detect(SYSTEMS["GitHub Actions"][0], "FLAKEBAND_TOKEN=not-to-be-shown")
    (here / "a.xml").write_text(junit(a=FAULT, b=None))
    done = flakeband("doctor", "a.xml")
    assert (done.exit_code, gateway.batches) == (0, [])
    for words in ("GitHub Actions", "2 attempts of 2 tests", "give --env", "thrown away"):
        assert words in done.stdout
    assert "not-to-be-shown" not in done.output
    assert answer("doctor")["server"]["answers"]
    assert flakeband("doctor", "missing.xml").exit_code == 2
    for gateway.refusal, code in ((503, 75), (403, 2)):
        assert flakeband("doctor").exit_code == code
