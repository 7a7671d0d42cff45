"""Name the people whom a job's failures concern. Only the sidecar has the checkout to ask."""

from collections.abc import Sequence

from flakeband.events import Attempt, Job
from flakeband.policy import Policy
from flakeband.sidecar.context.authors import Authors
from flakeband.sidecar.context.ownership import Ownership

# These also keep a job's event under Kafka's limit of a megabyte.
_FAILURES = 300
_COMMITTERS = 3
_FILES_OF_A_STACK = 8


def name_people(
    attempts: Sequence[Attempt],
    job: Job,
    policy: Policy,
    ownership: Ownership,
    authors: Authors,
    base: str,
) -> None:
    """An owner comes from the policy, else from CODEOWNERS, else from `git blame`.

    Blame is slow, so it is asked only about tests that failed. `base` is the branch that the
    change would be merged into.
    """
    if job.failures and (head := job.commit_sha):
        bases = [f"{head}~1"] if job.default_branch else [f"origin/{base}", base]
        job.authors = authors.of_change(head, bases)[:_COMMITTERS]
    stacks = {
        (attempt.test_id, attempt.signature): attempt.stack_trace or attempt.error_message or ""
        for attempt in attempts
        if attempt.status == "fail"
    }
    blamed: dict[str, str | None] = {}
    for failure in job.failures[:_FAILURES]:
        if by_policy := policy.for_test(failure.test_id).owner:
            failure.test_owner = by_policy
        elif failure.test_file and not failure.test_owner:
            failure.test_owner = blamed[failure.test_id] = authors.main_author(failure.test_file)
        files = ownership.files_in(stacks.get((failure.test_id, failure.signature), ""))
        failure.committers = authors.last_committers(files[:_FILES_OF_A_STACK])[:_COMMITTERS]
    for attempt in attempts if blamed else ():
        attempt.test_owner = attempt.test_owner or blamed.get(attempt.test_id)
