"""Causes of failure."""

from dashboards.panels import bars, columns, dashboard, pie, stat, table
from dashboards.queries import BUCKET, during, now

# A person's correction stands over what triage said at the time.
CORRECTED = f"""LEFT JOIN (
    SELECT cause_id, argMax(r.labels[1], at) AS label FROM {now("corrections")} GROUP BY cause_id
) AS c ON c.cause_id = r.cause_id"""
CAUSES = during("clusters", CORRECTED)
LABEL = "coalesce(nullIf(c.label, ''), nullIf(r.labels[1].1, ''), 'none')"

DASHBOARD = dashboard(
    "triage",
    "Triage",
    [
        stat("Failures", f"SELECT sum(failures) FROM {during('clusters')}"),
        stat("Causes", f"SELECT uniqExact(cause_id) FROM {during('clusters')}"),
        stat("Incidents", f"SELECT countIf(kind = 'incident') FROM {during('findings')}"),
        stat("Corrected causes", f"SELECT uniqExact(cause_id) FROM {during('corrections')}"),
    ],
    [
        columns(
            "Failures by reason",
            f"""SELECT {BUCKET}, fail_reason, sum(failures) AS runs
            FROM {during("clusters")} GROUP BY time, fail_reason ORDER BY time""",
        ),
        pie(
            "Blocking failures by label",
            f"""SELECT {LABEL} AS main, sum(blocking) AS runs
            FROM {CAUSES} GROUP BY main ORDER BY runs DESC""",
        ),
        bars(
            "Causes by whom they went to",
            f"""SELECT route.1 AS who, uniqExact(cause_id) AS causes
            FROM {during("clusters", "ARRAY JOIN r.routes AS route")}
            GROUP BY who ORDER BY causes DESC LIMIT 20""",
        ),
    ],
    [
        table(
            "Causes that blocked most",
            f"""SELECT r.cause_id AS cause, argMax(summary, at) AS error,
                argMax({LABEL}, at) AS main, sum(blocking) AS blocked, count() AS jobs,
                min(r.time) AS first, max(r.time) AS latest,
                argMax(tests[1], at) AS test, hex(test) AS test_key
            FROM {CAUSES} GROUP BY cause ORDER BY blocked DESC LIMIT 100""",
        )
    ],
    [
        table(
            "Incidents and new causes",
            f"""SELECT r.time AS time, kind, job_id AS job, summary,
                arrayStringConcat(owners, ', ') AS "to"
            FROM {during("findings")} AND kind IN ('incident', 'new_cause')
            ORDER BY at DESC LIMIT 100""",
        )
    ],
)
