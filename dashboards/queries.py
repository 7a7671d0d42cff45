"""Data sources, variables, and the pieces of SQL that panels share.

Grafana puts a variable into SQL as text, and none of its formats escapes a backslash. So a
project or a test is chosen by its name and passed as hex.
"""

from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from grafanalib import core

CLICKHOUSE = {"type": "grafana-clickhouse-datasource", "uid": "flakeband-clickhouse"}
PROMETHEUS = {"type": "prometheus", "uid": "flakeband-prometheus"}

BUCKET = "$__timeInterval(r.time) AS time"
THE_TEST = "r.test_id = unhex('${test}')"
# A table with these columns links each row to its test.
TEST = "r.test_id AS test, hex(r.test_id) AS test_key"


def now(table: str, join: str = "") -> str:
    """The chosen project's rows, as `r`. More conditions follow with AND."""
    return f"{table} AS r FINAL {join} WHERE r.project = unhex('${{project}}')"


def during(table: str, join: str = "") -> str:
    """The same, in the chosen span of time."""
    return f"{now(table, join)} AND $__timeFilter(r.time)"


@dataclass
class Sql:
    """A query of Grafana's ClickHouse plugin, for which grafanalib has no class."""

    text: str
    series: bool = False

    def to_json_data(self) -> dict[str, Any]:
        return {
            "refId": "A",
            "datasource": CLICKHOUSE,
            "editorType": "sql",
            "pluginVersion": "4.0.0",
            "queryType": "timeseries" if self.series else "table",
            "format": 0 if self.series else 1,
            "rawSql": dedent(self.text).strip(),
        }


def promql(expression: str, legend: str = "") -> core.Target:
    return core.Target(
        expr=expression, legendFormat=legend, refId="A", datasource=PROMETHEUS, intervalFactor=1
    )


def _variable(name: str, sql: str) -> core.Template:
    return core.Template(name=name, label=name.title(), query=sql, dataSource=CLICKHOUSE, sort=0)


PROJECT_VARIABLE = _variable(
    "project", "SELECT DISTINCT hex(project), project FROM jobs ORDER BY 2"
)
TEST_VARIABLE = _variable(
    "test",
    f"""SELECT hex(test_id), test_id FROM {now("scorecards")}
    ORDER BY quarantined DESC, score DESC, test_id LIMIT 10000""",
)
