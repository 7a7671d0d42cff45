"""The history service: a sink on every topic."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from flakeband.events import Event
from flakeband.events.catalogue import TOPICS
from flakeband_services.history import metrics
from flakeband_services.history.migrate import migrate
from flakeband_services.history.retention import keep_for
from flakeband_services.history.tables import TABLES, json_lines
from flakeband_services.runtime.clickhouse import Warehouse
from flakeband_services.runtime.contract import Service, Sink


def build(warehouse: Warehouse, days: int = 0) -> Service:
    migrate(warehouse)
    keep_for(warehouse, days)
    return Service("history", sinks=[Sink("history", tuple(TOPICS), partial(store, warehouse))])


def store(warehouse: Warehouse, events: Sequence[Event]) -> None:
    batches: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        batches[TABLES[type(event)]].append(event)
    for table in TABLES.values():
        if batch := batches.get(table):
            with metrics.INSERT_SECONDS.labels(table).time():
                warehouse.insert(table, json_lines(batch))
            metrics.ROWS.labels(table).inc(len(batch))
