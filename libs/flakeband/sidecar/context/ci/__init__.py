"""What each CI system says about the job. A new system is a file here and a line in SYSTEMS."""

import re
from collections.abc import Callable

from flakeband.sidecar.context.ci import azure, buildkite, circleci, github, gitlab, jenkins
from flakeband.sidecar.context.ci.job import CiJob, Variables

# A system is recognised by any one of its variables.
SYSTEMS: list[tuple[set[str], Callable[[Variables], CiJob]]] = [
    ({"GITHUB_ACTIONS", "GITHUB_RUN_ID"}, github.read),
    ({"GITLAB_CI", "CI_JOB_ID"}, gitlab.read),
    ({"BUILDKITE", "BUILDKITE_JOB_ID"}, buildkite.read),
    ({"CIRCLECI", "CIRCLE_WORKFLOW_JOB_ID"}, circleci.read),
    ({"TF_BUILD", "BUILD_BUILDID"}, azure.read),
    ({"JENKINS_URL", "BUILD_TAG"}, jenkins.read),
]
# Of these systems we know only that they build a commit, and that nobody edits their checkout.
_OTHER_SYSTEMS = {
    "APPVEYOR", "BITBUCKET_BUILD_NUMBER", "BITRISE_IO", "CI_PIPELINE_NUMBER", "CIRRUS_CI",
    "CODEBUILD_BUILD_ID", "DRONE", "GO_PIPELINE_NAME", "PROW_JOB_ID", "SEMAPHORE_JOB_ID",
    "TEAMCITY_VERSION", "TRAVIS", "bamboo_buildKey",
}  # fmt: skip

# GitHub's merge queue pushes such a branch, which any CI system may build.
_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-(\d+)-[0-9a-f]+")


def detect_ci(variables: Variables) -> CiJob:
    given = {name: value for name, value in variables.items() if value.strip()}
    job = next((read(given) for marks, read in SYSTEMS if given.keys() & marks), CiJob())
    # A bare CI=true is not enough: people set it to keep a runner out of its watch mode.
    job.unattended = bool(job.system or given.keys() & _OTHER_SYSTEMS)
    if queued := _QUEUE_BRANCH.fullmatch(job.branch or ""):
        # Its name is new each time, and one pull request must not pass for many branches.
        job.base, job.change_id = queued.groups()
        job.branch = job.queued_branch or f"gh-readonly-queue/{job.base}/pr-{job.change_id}"
    return job
