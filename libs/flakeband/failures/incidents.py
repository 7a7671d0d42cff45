"""When many tests of one job fail with one error, the error is the news, not the tests."""

from collections import defaultdict
from collections.abc import Sequence

from flakeband.events import Attempt
from flakeband.events.terms import UNKNOWN_SIGNATURE
from flakeband.failures.signature import error_text
from flakeband.policy import IncidentPolicy


def is_incident(sharing: int, job_tests: int, textless: bool, policy: IncidentPolicy) -> bool:
    if textless:
        return job_tests >= policy.tests and sharing > policy.textless_share * job_tests
    return sharing >= policy.tests or (
        sharing >= policy.few_tests and sharing >= policy.share * job_tests
    )


def mark_incidents(failed: Sequence[Attempt], job_tests: int, policy: IncidentPolicy) -> None:
    by_error: defaultdict[str, list[Attempt]] = defaultdict(list)
    errors: dict[str | None, str] = {}
    for attempt in reversed(failed):  # of a run, the last attempt is sure to have the text
        if attempt.signature not in errors:
            errors[attempt.signature] = _error(attempt)
        by_error[errors[attempt.signature]].append(attempt)
    for error, attempts in by_error.items():
        sharing = len({attempt.test_id for attempt in attempts})
        incident = is_incident(sharing, job_tests, error == UNKNOWN_SIGNATURE, policy)
        for attempt in attempts:
            attempt.shared_error, attempt.incident = sharing, incident


def _error(attempt: Attempt) -> str:
    """An outage surfaces in a different function in each test, so its place is left out.

    An assertion keeps its place: unrelated tests all say "expected # but was #".
    """
    whole = attempt.signature or UNKNOWN_SIGNATURE
    if attempt.fail_reason == "ASSERTION":
        return whole
    return error_text(attempt.error_message, attempt.stack_trace) or whole
