"""What each CI system says about the job. A new system is a function here and a line in SYSTEMS."""

import json
import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import Struct

Variables = Mapping[str, str]


class CiJob(Struct, kw_only=True):
    system: str | None = None
    repository: str | None = None
    workspace: str | None = None
    commit: str | None = None
    branch: str | None = None
    # The default branch's name, where the system gives it.
    trunk: str | None = None
    # False where the system rules it out whatever the branch is called, as for a tag.
    on_trunk: bool | None = None
    change_id: str | None = None
    # The branch or commit that the change is measured against.
    base: str | None = None
    run_id: str | None = None
    job_id: str | None = None
    job_url: str | None = None
    # The job's name, without its shard number: a test may move between shards.
    name: str | None = None
    # Whether the legs of a matrix share `name`.
    legs_share_name: bool = False
    platform: str | None = None
    nightly: bool = False


def detect_ci(variables: Variables) -> CiJob:
    given = {name: value for name, value in variables.items() if value.strip()}
    return next((read(given) for marks, read in SYSTEMS if given.keys() & marks), CiJob())


def _joined(*parts: str | None, by: str = "-") -> str | None:
    return by.join(filter(None, parts)) or None


def _branch(ref: str | None) -> str | None:
    return ref and re.sub(r"^(?:refs/(?:heads|remotes)/)?(?:origin/)?", "", ref)


def _repository(url: str | None) -> str | None:
    path = re.search(r"([^/:]+/[^/:]+?)(?:\.git)?/?$", url or "")
    return path[1].rpartition("@")[2] if path else None


def _github(env: Variables) -> CiJob:
    event = _github_event(env.get("GITHUB_EVENT_PATH"))
    ref, run = env.get("GITHUB_REF", ""), env.get("GITHUB_RUN_ID")
    repository, attempt = env.get("GITHUB_REPOSITORY"), env.get("GITHUB_RUN_ATTEMPT", "1")
    pull = re.match(r"refs/pull/(\d+)/", ref)
    number = pull[1] if pull else _dig(event, "pull_request", "number")
    # The legs of a matrix share every id, but each has a runner to itself.
    runner = env.get("RUNNER_NAME") and sha256(ascii(env["RUNNER_NAME"]).encode()).hexdigest()[:6]
    server = env.get("GITHUB_SERVER_URL", "https://github.com")
    return CiJob(
        system="GitHub Actions",
        repository=repository,
        workspace=env.get("GITHUB_WORKSPACE"),
        commit=env.get("GITHUB_SHA"),
        branch=env.get("GITHUB_HEAD_REF") or _branch(ref) or env.get("GITHUB_REF_NAME"),
        trunk=_dig(event, "repository", "default_branch"),
        on_trunk=False if ref.startswith("refs/tags/") else None,
        change_id=number or env.get("GITHUB_HEAD_REF"),
        base=env.get("GITHUB_BASE_REF") or _branch(_dig(event, "merge_group", "base_ref")),
        run_id=run,
        job_id=run and _joined(run, env.get("GITHUB_JOB"), attempt, runner),
        job_url=repository
        and run
        and f"{server}/{repository}/actions/runs/{run}/attempts/{attempt}",
        name=env.get("GITHUB_JOB"),
        legs_share_name=True,
        platform=_joined(env.get("RUNNER_OS"), env.get("RUNNER_ARCH")),
        nightly=env.get("GITHUB_EVENT_NAME") == "schedule",
    )


def _github_event(path: str | None) -> Any:
    try:
        return json.loads(Path(path).read_bytes()) if path else None
    except (OSError, ValueError):  # a job in a container may not see the file
        return None


def _dig(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value is None else str(value)


def _gitlab(env: Variables) -> CiJob:
    name = env.get("CI_JOB_NAME")
    return CiJob(
        system="GitLab CI",
        repository=env.get("CI_PROJECT_PATH"),
        workspace=env.get("CI_PROJECT_DIR"),
        commit=env.get("CI_COMMIT_SHA"),
        branch=env.get("CI_COMMIT_REF_NAME"),
        trunk=env.get("CI_DEFAULT_BRANCH"),
        on_trunk=False if "CI_COMMIT_TAG" in env else None,
        change_id=env.get("CI_MERGE_REQUEST_IID") or env.get("CI_EXTERNAL_PULL_REQUEST_IID"),
        base=env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        run_id=env.get("CI_PIPELINE_ID"),
        job_id=env.get("CI_JOB_ID"),
        job_url=env.get("CI_JOB_URL"),
        name=name and re.sub(r"[ :]+\d+/\d+$", "", name),
        nightly=env.get("CI_PIPELINE_SOURCE") == "schedule",
    )


def _jenkins(env: Variables) -> CiJob:
    tag, stage = env.get("BUILD_TAG"), env.get("STAGE_NAME")
    branch = env.get("CHANGE_BRANCH") or env.get("BRANCH_NAME") or _branch(env.get("GIT_BRANCH"))
    primary = env.get("BRANCH_IS_PRIMARY", "").lower() == "true"
    return CiJob(
        system="Jenkins",
        repository=_repository(env.get("GIT_URL")),
        workspace=env.get("WORKSPACE"),
        commit=env.get("GIT_COMMIT"),
        branch=branch,
        trunk=branch if primary else None,
        on_trunk=False if "TAG_NAME" in env else None,
        change_id=env.get("CHANGE_ID"),
        base=env.get("CHANGE_TARGET"),
        run_id=tag,
        job_id=tag and _joined(tag, stage, env.get("NODE_NAME"), env.get("EXECUTOR_NUMBER")),
        job_url=env.get("BUILD_URL"),
        name=stage,
        legs_share_name=True,
    )


def _buildkite(env: Variables) -> CiJob:
    commit, pull = env.get("BUILDKITE_COMMIT"), env.get("BUILDKITE_PULL_REQUEST")
    job, url = env.get("BUILDKITE_JOB_ID"), env.get("BUILDKITE_BUILD_URL")
    label = env.get("BUILDKITE_LABEL")
    if label and "BUILDKITE_PARALLEL_JOB" in env:
        label = re.sub(r"[ #(]*\b\d+(?:\s*(?:/|of)\s*\d+)?\)?$", "", label)
    return CiJob(
        system="Buildkite",
        repository=_repository(env.get("BUILDKITE_REPO")),
        workspace=env.get("BUILDKITE_BUILD_CHECKOUT_PATH"),
        commit=None if commit == "HEAD" else commit,
        branch=env.get("BUILDKITE_BRANCH"),
        trunk=env.get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
        on_trunk=False if "BUILDKITE_TAG" in env else None,
        change_id=None if pull == "false" else pull,
        base=env.get("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        run_id=env.get("BUILDKITE_BUILD_ID"),
        job_id=job,
        job_url=url and _joined(url, job, by="#"),
        name=label or env.get("BUILDKITE_STEP_KEY"),
        legs_share_name=True,
        nightly=env.get("BUILDKITE_SOURCE") == "schedule",
    )


def _circleci(env: Variables) -> CiJob:
    job = env.get("CIRCLE_WORKFLOW_JOB_ID") or env.get("CIRCLE_BUILD_NUM")
    pull = env.get("CIRCLE_PULL_REQUEST", "").rpartition("/")[2]
    owner, name = env.get("CIRCLE_PROJECT_USERNAME"), env.get("CIRCLE_PROJECT_REPONAME")
    return CiJob(
        system="CircleCI",
        repository=_joined(owner, name, by="/"),
        workspace=env.get("CIRCLE_WORKING_DIRECTORY"),
        commit=env.get("CIRCLE_SHA1"),
        branch=env.get("CIRCLE_BRANCH") or env.get("CIRCLE_TAG"),
        on_trunk=False if "CIRCLE_TAG" in env else None,
        change_id=env.get("CIRCLE_PR_NUMBER") or pull or None,
        run_id=env.get("CIRCLE_WORKFLOW_ID"),
        job_id=job and _joined(job, env.get("CIRCLE_NODE_INDEX")),
        job_url=env.get("CIRCLE_BUILD_URL"),
        name=env.get("CIRCLE_JOB"),
    )


def _azure(env: Variables) -> CiJob:
    ref, build = env.get("BUILD_SOURCEBRANCH", ""), env.get("BUILD_BUILDID")
    pull = re.match(r"refs/pull/(\d+)/", ref)
    site, project = env.get("SYSTEM_COLLECTIONURI"), env.get("SYSTEM_TEAMPROJECT", "")
    page = f"{site}{project.replace(' ', '%20')}/_build/results?buildId={build}"
    # A matrix leg has a name of its own; slices are Job1, Job2 and so on.
    leg = re.sub(r"^(?:Job\d+|__default)$", "", env.get("SYSTEM_JOBNAME", ""))
    return CiJob(
        system="Azure Pipelines",
        repository=env.get("BUILD_REPOSITORY_NAME"),
        workspace=env.get("BUILD_SOURCESDIRECTORY"),
        commit=env.get("BUILD_SOURCEVERSION"),
        branch=_branch(env.get("SYSTEM_PULLREQUEST_SOURCEBRANCH") or ref) or None,
        on_trunk=False if ref.startswith("refs/tags/") else None,
        change_id=pull[1] if pull else env.get("SYSTEM_PULLREQUEST_PULLREQUESTID"),
        base=_branch(env.get("SYSTEM_PULLREQUEST_TARGETBRANCH")),
        run_id=build,
        job_id=build and _joined(build, env.get("SYSTEM_JOBID"), env.get("SYSTEM_JOBATTEMPT")),
        job_url=site and build and page,
        name=_joined(env.get("SYSTEM_STAGENAME"), env.get("SYSTEM_PHASENAME"), leg, by="."),
        nightly=env.get("BUILD_REASON") == "Schedule",
    )


# A system is recognised by any one of its variables.
SYSTEMS: list[tuple[set[str], Callable[[Variables], CiJob]]] = [
    ({"GITHUB_ACTIONS", "GITHUB_RUN_ID"}, _github),
    ({"GITLAB_CI", "CI_JOB_ID"}, _gitlab),
    ({"BUILDKITE", "BUILDKITE_JOB_ID"}, _buildkite),
    ({"CIRCLECI", "CIRCLE_WORKFLOW_JOB_ID"}, _circleci),
    ({"TF_BUILD", "BUILD_BUILDID"}, _azure),
    ({"JENKINS_URL", "BUILD_TAG"}, _jenkins),
]
