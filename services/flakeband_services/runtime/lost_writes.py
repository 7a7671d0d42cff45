"""chDB ignores a write that fails, as on a full disk: it only counts it.

An insert then seems to succeed, and a merge replaces sound parts with a broken one. So no write is
trusted while that count is up, and the parts that a merge replaced are kept for a while. Loading
a table sets its broken parts aside, and brings back those that they replaced.
"""

import shutil

import structlog
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str, quote_identifier

from flakeband.errors import UnavailableError

logger = structlog.get_logger()

# Below this nothing is written. A table's definition, unlike a part, could not be brought back.
RESERVE_BYTES = 32_000_000
MEND_SECONDS = 1
ENGINE_OPTIONS = {
    "merge_tree.old_parts_lifetime": str(30 * MEND_SECONDS),
    "merge_tree.min_rows_to_fsync_after_merge": "1",
    # A broken merge may be of any size, and must not keep its table from loading.
    "merge_tree.max_suspicious_broken_parts_bytes": str(2**60),
}
_COUNTER = "WriteBufferFromFileDescriptorWriteFailed"


class LostWrites:
    def __init__(self, path: str) -> None:
        self._path, self._undone = path, 0

    def need_room(self) -> None:
        if shutil.disk_usage(self._path).free < RESERVE_BYTES:
            raise UnavailableError(f"history is away: the disk of {self._path} is full")

    def any(self, client: Client) -> bool:
        return _failures(client) > self._undone

    def refuse(self, client: Client) -> None:
        if self.any(client):
            raise UnavailableError(f"history is away: a write to {self._path} failed")

    def freeze(self, client: Client) -> None:
        """Keep the replaced parts, however long running queries hold up `undo`."""
        _run(client, "SYSTEM STOP CLEANUP")
        _run(client, "SYSTEM STOP MERGES")

    def undo(self, client: Client, database: str) -> None:
        """Nothing else may use the engine meanwhile. If this fails, it can be tried again."""
        ours, prefix = f"database = {format_str(database)}", quote_identifier(database)
        aside = f"SELECT table, name FROM system.detached_parts WHERE {ours}"
        before = set(_run(client, aside))
        for (table,) in _run(client, f"SELECT DISTINCT table FROM system.parts WHERE {ours}"):
            _run(client, f"DETACH TABLE {prefix}.{table} SYNC")
        failures = _failures(client)
        for (table,) in _run(client, f"SELECT table FROM system.detached_tables WHERE {ours}"):
            _run(client, f"ATTACH TABLE {prefix}.{table}")
        # Each is an insert that will come again, or a merge whose parts are back.
        broken = set(_run(client, aside)) - before
        for table, part in broken:
            drop = f"DROP DETACHED PART {format_str(part)} SETTINGS allow_drop_detached = 1"
            _run(client, f"ALTER TABLE {prefix}.{table} {drop}")
        _run(client, "SYSTEM START MERGES")
        _run(client, "SYSTEM START CLEANUP")
        self._undone = failures
        logger.warning("undid failed writes to history", parts=len(broken))


def _failures(client: Client) -> int:
    return int(
        _run(client, f"SELECT sum(value) FROM system.events WHERE event = '{_COUNTER}'")[0][0]
    )


def _run(client: Client, sql: str) -> list[tuple[str, ...]]:
    lines = client.raw_query(sql, use_database=False).decode().splitlines()
    return [tuple(line.split("\t")) for line in lines]
