import json
import subprocess
import sys

import pytest

from flakeband.events import Suite
from flakeband.events.terms import DAY
from tests.runtime.rig import EmbeddedRig, attempt

pytestmark = pytest.mark.slow


def test_the_log_forgets_only_what_is_old_and_has_been_read(tmp_path):
    rig = EmbeddedRig(tmp_path)
    log = rig.start()
    log.append([attempt(1)])
    rig.settle()
    rig.sink_is_away = True
    log.append([attempt(2)])
    rig.now += 8 * DAY
    log.append([attempt(3)])

    log.apply_retention()
    assert log.read("attempts", "", 0)[0] == [attempt(2), attempt(3)]
    rig.sink_is_away = False
    rig.settle()
    log.apply_retention()
    assert log.read("attempts", "", 0)[0] == [attempt(3)]
    assert len(log.read("findings", "", 0)[0]) == 3

    rig.now += 400 * DAY
    log.apply_retention()
    assert log.read("findings", "", 0)[0] == []
    rig.stop()
    rig.start().append([attempt(4)])
    assert rig.viewed_at_start == {"t": 3}
    rig.settle()
    rig.stop()
    assert rig.seen(Suite)[-1].size == 4


# In a process of its own, since chDB opens one directory in each.
HISTORY = """
import sys, time
from flakeband.events.terms import DAY
from flakeband_services.history.service import build, store
from flakeband_services.runtime.clickhouse import Warehouse
from tests.runtime.rig import attempt

warehouse, now, kept = Warehouse(f"chdb://{sys.argv[1]}"), int(time.time() * 1000), []
for days in (30, 0, 30, 30, 5):
    build(warehouse, days)
    if not days:
        store(warehouse, [attempt(age, received_at=now - age * DAY) for age in (1, 29, 31)])
    warehouse.execute("OPTIMIZE TABLE attempts FINAL")
    kept.append(warehouse.column("SELECT started_at FROM attempts ORDER BY 1"))
warehouse.close()
print(kept)
"""


def test_history_counts_its_days_from_arrival_and_follows_the_setting(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", HISTORY, tmp_path], text=True)
    assert json.loads(output.splitlines()[-1]) == [[], [1, 29, 31], [1, 29], [1, 29], [1]]
