"""flakeband's own health, from Prometheus."""

from dashboards.panels import dashboard, lines, stat
from dashboards.queries import promql


def rate(metric: str, by: str) -> str:
    return f"sum by ({by}) (rate(flakeband_{metric}[$__rate_interval]))"


def slow(metric: str, by: str) -> str:
    return f"histogram_quantile(0.95, {rate(f'{metric}_bucket', f'le, {by}')})"


DASHBOARD = dashboard(
    "pipeline",
    "Pipeline health",
    [
        stat("Services up, of 6", promql("count(max by (service) (flakeband_service_up))")),
        stat("Log reachable", promql("min(flakeband_log_up)"), "bool_yes_no"),
        stat("History reachable", promql("min(flakeband_gateway_history_up)"), "bool_yes_no"),
        stat("Dead letters", promql("sum(increase(flakeband_dead_letters_total[$__range]))")),
    ],
    [
        lines("Lag", promql("max by (consumer) (flakeband_consumer_lag)", "{{consumer}}")),
        lines("Events", promql(rate("consumed_events_total", "consumer"), "{{consumer}}"), "ops"),
        lines("Batch, p95", promql(slow("batch_seconds", "consumer"), "{{consumer}}"), "s"),
    ],
    [
        lines("Requests", promql(rate("gateway_requests_total", "status"), "{{status}}"), "reqps"),
        lines("Answer, p95", promql(slow("gateway_request_seconds", "route"), "{{route}}"), "s"),
        lines("Rows into history", promql(rate("history_rows_total", "table"), "{{table}}"), "wps"),
    ],
    [
        lines(
            "Unsent notices", promql("max by (target) (flakeband_notifier_unsent)", "{{target}}")
        ),
        lines(
            "Since a project's last job",
            promql(
                "time() - max by (project) (flakeband_project_last_job_timestamp_seconds)",
                "{{project}}",
            ),
            "s",
        ),
        lines(
            "Memory",
            promql(
                "process_resident_memory_bytes and on (instance) flakeband_service_up",
                "{{instance}}",
            ),
            "bytes",
        ),
    ],
    variables=(),
    span="6h",
)
