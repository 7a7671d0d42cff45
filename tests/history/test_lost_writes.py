"""chDB ignores failed writes. Each case has a process, since limits and the engine are its own."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PRELUDE = """
import os, resource, sys
from contextlib import contextmanager
import pytest
from flakeband.errors import UnavailableError
from flakeband_services.runtime import lost_writes
from flakeband_services.runtime.clickhouse import Warehouse

warehouse = Warehouse(f"chdb://{sys.argv[1]}")
held = lambda: warehouse.column("SELECT n FROM t FINAL ORDER BY n")

@contextmanager
def refused_by_the_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    with pytest.raises(UnavailableError, match="a write to .* failed"):
        yield
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)

def fill():
    warehouse.create_database()
    warehouse.execute("CREATE TABLE t (n UInt8) ENGINE = ReplacingMergeTree ORDER BY n")
    warehouse.execute("INSERT INTO t SELECT 1")
    warehouse.execute("INSERT INTO t SELECT 2")
"""


def run(folder, program):
    command = [sys.executable, "-c", PRELUDE + program, folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_failed_write_is_acknowledged_and_mending_loses_nothing(tmp_path):
    run(
        tmp_path,
        """
fill()
for statement in ("OPTIMIZE TABLE t FINAL", "INSERT INTO t SELECT 3"):
    with refused_by_the_disk():
        warehouse.execute(statement)
    with pytest.raises(UnavailableError):
        held()
    warehouse.mend()
    assert held() == [1, 2]
assert not warehouse.column("SELECT name FROM system.detached_parts")

with refused_by_the_disk():
    warehouse.back_up("copy")
warehouse.mend()
warehouse.execute("INSERT INTO t SELECT 4")
warehouse.execute("OPTIMIZE TABLE t FINAL")

lost_writes.RESERVE_BYTES = 2**62
with pytest.raises(UnavailableError, match="is full"):
    warehouse.insert("t", b'{"n": 5}')
assert held() == [1, 2, 4]
warehouse.close()
""",
    )


@pytest.mark.parametrize("end", ["os._exit(0)", "warehouse.close()"])
def test_a_start_undoes_a_merge_that_failed_just_before_the_end(tmp_path, end):
    merge = "with refused_by_the_disk(): warehouse.execute('OPTIMIZE TABLE t FINAL')"
    run(tmp_path, f"fill()\n{merge}\n{end}")
    run(tmp_path, "assert held() == [1, 2]\nwarehouse.close()")
