"""What every runtime promises. A start on Kafka takes seconds, so a test makes several points."""

from dataclasses import replace

import msgspec
import pytest

from flakeband.errors import FlakebandError
from flakeband.events import Attempt, DeadLetter, Finding, Job, PolicyVersion, QuarantineEntry
from flakeband.events.codec import decode
from flakeband.stored_state import StateFormat
from flakeband_services.quarantine import service as quarantine
from tests.builders import quarantined
from tests.runtime.rig import TALLY, Tally, attempt, expected_findings, finding
from tools.servers import wait_for


def test_each_event_counts_once_and_in_order_across_a_restart(rig):
    attempts = [attempt(n, f"t{n % 7}") for n in range(4200)]
    rig.start().append(attempts[:2800])
    rig.settle()
    assert rig.viewed == {f"t{n}": 400 for n in range(7)}
    rig.stop()

    rig.start().append(attempts[2800:])
    assert rig.viewed_at_start == {f"t{n}": 400 for n in range(7)}
    rig.settle()

    assert rig.findings() == expected_findings(attempts)
    assert len(rig.seen(Finding)) == len(attempts)
    assert [a for a in rig.seen(Attempt) if a.test_id == "t3"] == attempts[3::7]


def test_a_sink_that_is_away_holds_up_only_itself(rig):
    rig.sink_is_away = True
    log = rig.start()
    log.append([attempt(1), attempt(2)])
    wait_for(lambda: rig.viewed == {"t": 2} and rig.refusals > 1)
    assert log.pending() >= 4

    rig.sink_is_away = False
    rig.settle()
    assert len(rig.seen(Attempt)) == 2


def test_bad_events_become_one_letter_each_and_the_stream_goes_on(rig):
    log = rig.start()
    log.append([PolicyVersion(project="p", version=1, at=0, actor="a", text='mode = "block"')])
    log.append([PolicyVersion(project="p", version=2, at=0, actor="a", text='mode = "retry"')])
    lacking = attempt(3, policy_version=3)
    log.append([attempt(1, policy_version=1), attempt(2, run_attempts=-1), lacking, attempt(4)])
    log.append([Job(job_key="k", project="p", job_id="j", started_at=0, failed=-1)])
    rig.settle()

    assert [found.summary.split()[1] for found in rig.seen(Finding)] == ["block", "retry"]
    letters = sorted(rig.seen(DeadLetter), key=lambda letter: (letter.topic, letter.offset))
    assert [letter.topic for letter in letters] == ["attempts", "attempts", "jobs"]
    assert "run_attempts" in letters[0].cause
    assert letters[1].offset == letters[0].offset + 1
    assert "policy version, 3" in letters[1].cause
    assert decode(letters[1].value) == lacking


def test_a_bug_stops_the_worker_and_no_event_is_skipped(rig):
    attempts = [attempt(1), attempt(2, job_id="bug"), attempt(3)]
    rig.start().append(attempts)
    assert isinstance(wait_for(lambda: rig.supervisor.failure), ZeroDivisionError)
    rig.stop()

    def mended(tally, event, policies):
        return TALLY.step(tally, attempt(event.started_at), policies)

    rig.start(replace(TALLY, step=mended))
    rig.settle()
    assert rig.findings() == expected_findings([attempt(1), attempt(2), attempt(3)])


def test_a_tick_comes_when_due_after_a_restart_and_newer_state_is_refused(rig):
    newer = replace(TALLY, state=StateFormat("tally", Tally, lambda data: data))
    rig.start(newer).append([attempt(1, "soon", duration_ms=5000), attempt(2, duration_ms=9000)])
    rig.settle()
    rig.stop()
    assert len(rig.seen(Finding)) == 2

    rig.now = 6000
    rig.start(newer)
    wait_for(lambda: len(rig.seen(Finding)) > 2)
    rig.settle()
    rig.stop()
    assert rig.seen(Finding)[2:] == [finding("soon#alarm", "rang", 6000)]

    def run_the_older_version():
        rig.start()
        raise wait_for(lambda: rig.supervisor.failure)

    with pytest.raises(FlakebandError, match="written by a newer flakeband"):
        run_the_older_version()


def adding(field, by):
    def upgrade(data):
        old = msgspec.msgpack.decode(data)
        return msgspec.msgpack.encode(old | {field: old[field] * 10 + by})

    return upgrade


def test_a_state_goes_once_through_each_upgrade_that_it_lacks_in_order(rig):
    first, second = adding("count", 2), adding("count", 3)
    for number, (upgrades, tests) in enumerate(
        [((), "ab"), ((first,), "bc"), ((first, second), "abcdd")]
    ):
        log = rig.start(replace(TALLY, state=StateFormat("tally", Tally, *upgrades)))
        log.append([attempt(number, test) for test in tests])
        rig.settle()
        rig.stop()
    assert rig.viewed == {"a": 124, "b": 134, "c": 14, "d": 2}


def test_a_deadline_passes_by_the_clock_alone(rig):
    rig.start(*quarantine.build().processors).append([quarantined().card()])
    wait_for(lambda: any(entry.deadline for entry in rig.seen(QuarantineEntry)))
    assert not rig.seen(Finding)

    rig.now = rig.seen(QuarantineEntry)[-1].deadline
    wait_for(lambda: rig.seen(Finding) and rig.seen(QuarantineEntry)[-1].escalated)
    assert [found.kind for found in rig.seen(Finding)] == ["overdue"]


def test_a_cursor_goes_on_from_where_it_stood(rig):
    log = rig.start()
    log.append([finding("old", "")])
    nothing, now = log.read("findings", None, 0)
    assert not nothing
    assert log.read("findings", now, 0.1)[0] == []

    log.append([attempt(1)])
    events, later = log.read("findings", now, 60)
    assert [event.finding_id for event in events] == ["t#1"]
    assert log.read("findings", later, 0)[0] == []
    assert [event.finding_id for event in log.read("findings", "", 0)[0]] == ["old", "t#1"]
    for cursor in ("junk", "-1", "9" * 15, "9" * 5000):
        with pytest.raises(FlakebandError, match="cursor"):
            log.read("findings", cursor, 0)
