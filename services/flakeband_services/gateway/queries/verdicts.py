"""Root causes, as people's verdicts name them."""

from collections import Counter
from statistics import fmean

from msgspec import Struct

from flakeband.api.reports import RootCauses, RootCauseShare
from flakeband.events.terms import HOUR, RootCause
from flakeband_services.gateway.scope import Scope


class _Settled(Struct):
    root_cause: RootCause
    quarantined_at: int
    first_verdict_at: int


def root_causes(scope: Scope, since: int = 0) -> RootCauses:
    settled = scope.rows(
        _Settled,
        """WITH verdicts AS (
            SELECT test_id, at, root_cause FROM commands FINAL
            WHERE project = {project:String} AND action = 'verdict' AND root_cause IS NOT NULL)
        SELECT argMax(v.root_cause, v.at) AS root_cause, held.at AS quarantined_at,
            min(v.at) AS first_verdict_at
        FROM verdicts AS v ASOF LEFT JOIN (
            SELECT test_id, at FROM transitions
            WHERE project = {project:String} AND quarantined AND from_band IN ('green', 'yellow')
        ) AS held ON v.test_id = held.test_id AND v.at >= held.at
        GROUP BY v.test_id, held.at HAVING max(v.at) >= {since:Int64}""",
        since=since,
    )
    counts = Counter(each.root_cause for each in settled)
    # A verdict on a test that was never quarantined joins no row, and has no time to count from.
    waits = [s.first_verdict_at - s.quarantined_at for s in settled if s.quarantined_at]
    return RootCauses(
        verdicts=len(settled),
        shares=[
            RootCauseShare(cause, number, number / len(settled))
            for cause, number in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        ],
        mean_hours_to_root_cause=fmean(waits) / HOUR if waits else None,
    )
