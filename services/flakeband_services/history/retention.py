"""How long history keeps its bulky tables. Cards and the audit trail are kept for ever."""

from flakeband_services.runtime.clickhouse import Warehouse

_FIRST_CAME = "99999999999999 - seniority"
# When a row's days begin. For results it is their arrival, so that an import does not vanish.
AGES = {
    "attempts": _FIRST_CAME,
    "jobs": _FIRST_CAME,
    "gates": _FIRST_CAME,
    "clusters": "at",
    "dead_letters": "at",
}
# A table has no partitions, so expiry rewrites its parts: not more often than this.
SWEEP_SECONDS = 86_400
_SET = "SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = {t:String}"


def keep_for(warehouse: Warehouse, days: int) -> None:
    """0 keeps everything. A change is applied to old rows too, so it is made only when needed."""
    wanted = f"kept for {days} days" if days else ""
    for table, since in AGES.items():
        if warehouse.column(_SET, t=table) == [wanted]:
            continue
        alter = f"ALTER TABLE {table}"
        expiry = f"toDateTime(intDiv({since}, 1000), 'UTC') + INTERVAL {days:d} DAY"
        warehouse.execute(f"{alter} MODIFY SETTING merge_with_ttl_timeout = {SWEEP_SECONDS}")
        # The comment is changed with it, since ClickHouse rewrites the expression itself.
        change = f"MODIFY TTL {expiry}" if days else "REMOVE TTL"
        warehouse.execute(f"{alter} MODIFY COMMENT '{wanted}', {change} SETTINGS alter_sync = 0")
