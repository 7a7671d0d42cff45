"""The overview and a test's page on 10 million attempts of 100,000 tests, beside a tenth of that.

A real server scores 100 runs of 1,000 tests. ClickHouse then copies every row that it wrote
under other names, since scoring ten million attempts would take the benchmark's whole time.
"""

import shutil
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from flakeband.api.client import project_path
from flakeband_services.runtime.clickhouse import Warehouse
from tools.servers import Server, wait_for
from tools.workload import PROJECT, batches, results

TESTS, RUNS, ROUNDS, BAR = 1_000, 100, 31, 3
RENAMED = {
    "attempts": ["test_id", "job_id"],
    "jobs": ["job_id"],
    "scorecards": ["test_id"],
    "transitions": ["test_id"],
    "quarantine": ["test_id"],
}


def main() -> None:
    with TemporaryDirectory() as temporary:
        small, large = Path(temporary, "small"), Path(temporary, "large")
        with Server(small) as server:
            server.ready()
            for batch in batches(results(TESTS, RUNS)):
                server.publish(batch)
            server.settle(PROJECT)
            server.stop()
        _multiply(small, "a")
        shutil.copytree(small, large, symlinks=True)
        _multiply(large, "b")
        with Server(small) as baseline, Server(large) as subject:
            _compare([baseline.ready(), subject.ready()])


def _multiply(data: Path, mark: str) -> None:
    """Ten times the tests and the jobs, over the same days."""
    with closing(Warehouse(f"chdb://{data / 'history'}")) as warehouse:
        for table, columns in RENAMED.items():
            changes = [f"{column} || suffix AS {column}" for column in columns]
            if table != "attempts":
                name = columns[0]
                changes.append(
                    f"replaceOne(body, {name} || '\"', {name} || suffix || '\"') AS body"
                )
            warehouse.execute(
                f"""INSERT INTO {table} SELECT {table}.* REPLACE ({", ".join(changes)}) FROM {table}
                ARRAY JOIN arrayMap(n -> '[{mark}' || toString(n) || ']', range(9)) AS suffix
                SETTINGS max_block_size = 8192"""
            )


def _is_idle(server: Server) -> bool:
    """ClickHouse merges the copied rows in the background, which is no part of a request."""
    before = server.usage()[0]
    time.sleep(2)
    return server.usage()[0] - before < 0.15


def _compare(servers: list[Server]) -> None:
    for server in servers:
        found = server.settle(PROJECT)
        wait_for(partial(_is_idle, server))
        print(
            f"{found['attempts']:>10,} attempts, {found['tests']:,} tests, {found['jobs']:,} jobs"
        )
    worst = servers[0].get(project_path(PROJECT, "tests"), limit=1)["items"][0]["test_id"]
    # What the page asks for to draw each view.
    views = {
        "overview": [("overview", {})],
        "a test's page": [("test", {"id": worst}), ("audit", {"id": worst, "limit": 100})],
    }
    for view, requests in views.items():
        times: list[list[float]] = [[], []]
        before = [server.usage()[0] for server in servers]
        for _ in range(ROUNDS):
            for server, taken in zip(servers, times, strict=True):
                began = time.perf_counter()
                for route, query in requests:
                    server.get(project_path(PROJECT, route), **query)
                taken.append(time.perf_counter() - began)
        used = [server.usage()[0] - cpu for server, cpu in zip(servers, before, strict=True)]
        measures = {"by the clock": map(median, times), "of CPU": [cpu / ROUNDS for cpu in used]}
        for measure, (less, more) in measures.items():
            print(
                f"{view:<14} {less * 1000:.0f} ms, then {more * 1000:.0f} ms {measure}: "
                f"{more / less:.2f}× (bar {BAR})"
            )
