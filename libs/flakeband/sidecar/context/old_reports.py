"""Reports of earlier builds, about which today's checkout and CI job say nothing."""

import time
from contextlib import suppress
from typing import Any

from flakeband.reports.model import Report
from flakeband.sidecar.context.job import Context

# No branch can have this name. Old reports share it, so together they count as one branch.
UNKNOWN_BRANCH = "(unknown branch)"
# A report may give its time in another zone, and not say so.
_ZONES_SECONDS = 26 * 3600
# Some file systems round a file's time down by this much.
_FILE_TIME_SECONDS = 2


def predates_commit(report: Report, context: Context) -> bool:
    checkout = context.checkout
    if context.settings.commit or not (report.paths and checkout.commit):
        return False
    if context.fields.get("commit_sha", checkout.commit) != checkout.commit:
        return False
    if checkout.committed_at > time.time():  # its author's clock is wrong
        return False
    since = checkout.committed_at
    # A CI job may download reports before it checks out their commit, and a new file there is the
    # job's own, whatever the clock of the device that it tested says.
    if not context.ci.unattended:
        if report.started_at and report.started_at.timestamp() < since - _ZONES_SECONDS:
            return True
        since = max(since, checkout.checked_out_at)
    with suppress(OSError):
        return max(path.stat().st_mtime for path in report.paths) < since - _FILE_TIME_SECONDS
    return False


def old_fields(context: Context, *, backfill: bool) -> dict[str, Any]:
    """What is left of the job's fields. Flags still count.

    Old reports are taken for the default branch's only if they are published from there. With no
    commit, a failure and a later pass prove nothing: a short regression is one blip at most.
    """
    kept = ["project", "env_id", "env_tier", *([] if backfill else ["uncommitted"])]
    fields = {name: value for name, value in context.fields.items() if name in kept}
    on_default = context.on_default_branch
    if on_default is not False:
        fields |= {"branch": context.branch, "default_branch": on_default}
    elif not context.settings.branch:
        fields |= {"branch": UNKNOWN_BRANCH, "default_branch": False}
    elif context.ci.trunk:
        fields["default_branch"] = context.settings.branch == context.ci.trunk
    return fields | context.given
