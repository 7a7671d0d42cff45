"""What is known of why a test fails: how CI ran it, and what people have found since."""

from flakeband.events import Investigation, Job, Reproduction
from flakeband_services.gateway.scope import Scope

# Jobs that were only published have no reproduction, so the newest failure may not have one.
_JOBS_SEARCHED = 5


def latest(scope: Scope, ids: list[str]) -> dict[str, Investigation]:
    """By purpose."""
    found = scope.events(
        Investigation,
        """SELECT argMax(body, at) FROM investigations
           WHERE project = {project:String} AND test_id IN {ids:Array(String)} GROUP BY purpose""",
        ids=ids,
    )
    return {each.purpose: each for each in found}


def reproduction(scope: Scope, ids: list[str]) -> Reproduction | None:
    jobs = scope.events(
        Job,
        f"""SELECT body FROM jobs
            WHERE project = {{project:String}} AND hasAny(failures.test_id, {{ids:Array(String)}})
            ORDER BY started_at DESC LIMIT {_JOBS_SEARCHED}""",
        ids=ids,
    )
    failures = (failure for job in jobs for failure in job.failures if failure.test_id in ids)
    return next((failure.reproduction for failure in failures if failure.reproduction), None)
