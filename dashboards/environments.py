"""Environments and benches."""

from dashboards.panels import bars, dashboard, lines, table
from dashboards.queries import BUCKET, TEST, during, now

TROUBLE = "sum(failed + flaky) / greatest(sum(passed + failed + flaky), 1)"
BOARDS = "ARRAY JOIN r.boards AS b"
CAUSES = "ARRAY JOIN JSONExtractArrayRaw(body, 'causes') AS cause"

DASHBOARD = dashboard(
    "environments",
    "Environments and benches",
    [
        lines(
            "Runs with a failed attempt, by environment",
            f"""SELECT {BUCKET}, env_id, {TROUBLE} AS share
            FROM {during("jobs")} GROUP BY time, env_id ORDER BY time""",
            "percentunit",
        ),
        bars(
            "Green jobs by environment",
            f"""SELECT env_id, avg(green) AS share
            FROM {during("builds")} GROUP BY env_id ORDER BY share LIMIT 20""",
            "percentunit",
        ),
    ],
    [
        lines(
            "Runs with a failed attempt, by board",
            f"""SELECT {BUCKET}, b.hardware_id AS board,
                sum(arrayCount(f -> ifNull(f.hardware_id = board, 0), failures))
                / sum(b.runs) AS share
            FROM {during("jobs", BOARDS)} GROUP BY time, board ORDER BY time""",
            "percentunit",
        ),
        table(
            "Boards",
            f"""SELECT b.hardware_id AS board, b.flagged AS flagged,
                b.sound_test_failures AS "failures of sound tests",
                b.sync_failures AS "sync errors",
                b.clock_offset_ms AS "clock offset, ms", b.why AS why
            FROM {now("suites", BOARDS)} ORDER BY flagged DESC, board""",
            "Over each board's last 12 jobs.",
        ),
    ],
    [
        table(
            "Tests that depend on where they run",
            f"""SELECT {TEST}, JSONExtractString(cause, 'kind') AS kind,
                JSONExtractString(cause, 'detail') AS detail
            FROM {now("scorecards", CAUSES)} AND kind != 'broken' ORDER BY kind, test LIMIT 200""",
        ),
        table(
            "Boards flagged and cleared",
            f"""SELECT r.time AS time, summary FROM {during("findings")}
            AND kind IN ('board_flagged', 'board_cleared') ORDER BY at DESC LIMIT 100""",
        ),
    ],
)
