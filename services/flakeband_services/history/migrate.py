"""Brings a database up to this version's tables. The ledger says which steps have been taken."""

import re
from importlib.resources import files

import structlog

from flakeband.errors import FlakebandError
from flakeband_services.runtime.clickhouse import Warehouse

LEDGER = """
CREATE TABLE IF NOT EXISTS migrations
(version UInt32, name String, applied_at DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree ORDER BY version
"""


def migrations() -> dict[int, tuple[str, str]]:
    """The name and SQL of each step, by its number."""
    steps = (files(__package__) / "migrations").iterdir()
    return {int(s.name[:4]): (s.name, s.read_text("utf-8")) for s in steps if s.name[:4].isdigit()}


def migrate(warehouse: Warehouse) -> list[int]:
    """Take the missing steps, and return their numbers.

    ClickHouse has no transactions for DDL, so each statement is written to be repeatable: a step
    that was cut short, or that two workers take at once, does no harm.
    """
    warehouse.create_database()
    warehouse.execute(LEDGER)
    known = migrations()
    applied = set(warehouse.column("SELECT version FROM migrations"))
    if max(applied, default=0) > max(known):
        raise FlakebandError(
            f"history was written by a newer flakeband (its tables are at version {max(applied)}, "
            f"and this one knows {max(known)}): upgrade flakeband, or restore a backup"
        )
    missing = sorted(known.keys() - applied)
    for version in missing:
        name, sql = known[version]
        for statement in re.sub(r"(?m)^\s*--.*$", "", sql).split(";"):
            if statement.strip():
                warehouse.execute(statement)
        warehouse.execute(
            "INSERT INTO migrations (version, name) SELECT {version:UInt32}, {name:String}",
            version=version,
            name=name,
        )
        structlog.get_logger().info("history migrated", migration=name)
    return missing
