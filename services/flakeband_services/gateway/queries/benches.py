"""Boards and environments, from what jobs report."""

from collections import defaultdict

from flakeband.api.reports import Bench, Benches, BoardDay, Environment
from flakeband.events import Finding
from flakeband.events.terms import DAY
from flakeband_services.gateway.queries.trends import BUILDS_BETWEEN, JOB_DAY, JOBS_BETWEEN, window
from flakeband_services.gateway.scope import Scope


class _BoardDay(BoardDay):
    hardware_id: str


def benches(scope: Scope, length: int, findings: list[Finding]) -> Benches:
    between = window(scope, length)
    loads = scope.rows(
        _BoardDay,
        f"""SELECT board.1 AS hardware_id, day, sum(board.2) AS runs,
            sum(countEqual(failed_on, board.1)) AS failing
        FROM (
            SELECT {JOB_DAY} AS day, arrayJoin(boards) AS board, failures.hardware_id AS failed_on
            FROM {JOBS_BETWEEN})
        GROUP BY hardware_id, day""",
        **between,
    )
    days: dict[str, dict[int, BoardDay]] = defaultdict(dict)
    for load in loads:
        days[load.hardware_id][load.day] = BoardDay(load.day, load.runs, load.failing)
    starts = range(between["since"], between["until"], DAY)
    boards = scope.platform.latest.suite(scope.project).boards
    environments = scope.rows(
        Environment,
        f"""SELECT env_id, count() AS jobs, countIf(green) AS green,
            sum(passed + flaky + failed) AS runs, sum(flaky + failed) AS failing
        FROM {BUILDS_BETWEEN} GROUP BY env_id ORDER BY jobs DESC, env_id LIMIT 200""",
        **between,
    )
    return Benches(
        boards=[
            Bench(
                health=board,
                owner=scope.policy.bench_owner(board.hardware_id),
                days=[days[board.hardware_id].get(s) or BoardDay(s, 0, 0) for s in starts],
            )
            for board in sorted(boards, key=lambda b: (not b.flagged, b.hardware_id))
        ],
        environments=environments,
        findings=findings,
    )
