"""One test."""

from dashboards.panels import bars, columns, dashboard, lines, stat, table
from dashboards.queries import BUCKET, PROJECT_VARIABLE, TEST_VARIABLE, THE_TEST, during, now

CARD = f"{now('scorecards')} AND {THE_TEST}"
ATTEMPTS = f"{during('attempts')} AND {THE_TEST} AND status != 'skip' AND NOT uncounted"

DASHBOARD = dashboard(
    "test",
    "One test",
    [
        stat("Band", f"SELECT band FROM {CARD}", "string"),
        stat("Score", f"SELECT score FROM {CARD}"),
        stat("Flake rate", f"SELECT r.flake_rate.rate FROM {CARD}", "percentunit"),
        stat("Clean runs in a row", f"SELECT clean_streak FROM {CARD}"),
    ],
    [stat("Why", f"SELECT why FROM {CARD}", "string")],
    [
        columns(
            "Attempts",
            f"""SELECT {BUCKET}, countIf(status = 'pass') AS pass, countIf(status = 'fail') AS fail
            FROM {ATTEMPTS} GROUP BY time ORDER BY time""",
        ),
        lines(
            "Duration",
            f"""SELECT {BUCKET}, median(duration_ms) AS median, max(duration_ms) AS longest
            FROM {ATTEMPTS} GROUP BY time ORDER BY time""",
            "ms",
        ),
    ],
    [
        table(
            "The score's parts",
            f"""SELECT r.score_parts.failure_rate AS "failure rate",
                r.score_parts.entropy AS entropy,
                r.score_parts.environment_gap AS "environment gap", r.score_parts.trend AS trend
            FROM {CARD}""",
        ),
        bars(
            "Failed attempts by environment and board",
            f"""SELECT concat(env_id, ' ', ifNull(hardware_id, '')) AS place,
                avg(status = 'fail') AS failed
            FROM {ATTEMPTS} GROUP BY place ORDER BY failed DESC LIMIT 20""",
            "percentunit",
        ),
    ],
    [
        table(
            "Ways of failing",
            f"""SELECT signature, count() AS attempts, max(r.time) AS latest,
                leftUTF8(argMax(ifNull(error_message, ''), started_at), 200) AS error
            FROM {ATTEMPTS} AND status = 'fail'
            GROUP BY signature ORDER BY attempts DESC LIMIT 50""",
        ),
        table(
            "Changes of band",
            f"""SELECT r.time AS time, from_band AS "from", to_band AS "to", why
            FROM {now("transitions")} AND {THE_TEST} ORDER BY sequence DESC LIMIT 50""",
        ),
    ],
    variables=(PROJECT_VARIABLE, TEST_VARIABLE),
)
