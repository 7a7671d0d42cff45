"""What every runtime promises. A start on Kafka takes seconds, so a test makes several points."""

from dataclasses import replace

import msgspec
import pytest

from flakeband.errors import FlakebandError
from flakeband.events import (
    Attempt,
    BoardHealth,
    DeadLetter,
    FailedKey,
    Finding,
    Job,
    PolicyVersion,
    QuarantineEntry,
    Suite,
)
from flakeband.events.codec import decode
from flakeband.stored_state import StateFormat
from flakeband_services.quarantine import service as quarantine
from flakeband_services.runtime.cluster.worker import DROPPED_MS
from flakeband_services.runtime.isolation import TICK_RETRY_MS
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


def faulty_step(tally, event, policies):
    """Each fault comes after the state has been changed."""
    tally, [made] = TALLY.step(tally, event, policies)
    match event.job_id:
        case "raises":
            raise ZeroDivisionError
        case "bad output":
            made.tests = 2**31
        case "not finite":
            board = BoardHealth(hardware_id="b", clock_offset_ms=float("inf"))
            return tally, [made, Suite(project="p", boards=[board])]
        case "bad state":
            tally.alarm = "soon"
        case "bad snapshot":
            tally.count = 2**31
    return tally, [made]


def test_an_event_on_which_a_step_fails_is_set_aside_and_changes_nothing(rig):
    faults = ["raises", "bad output", "not finite", "bad state", "bad snapshot"]
    tests = ["sound", *faults]
    before, after = ([attempt(n, test) for test in tests] for n in (1, 3))
    bad = [attempt(2, fault, job_id=fault) for fault in faults]
    rig.start(replace(TALLY, step=faulty_step)).append([*before, *bad, *after])
    rig.settle()
    rig.stop()

    assert rig.findings() == expected_findings(before + after)
    assert len(rig.seen(Finding)) == len(before + after)
    letters = {letter.key.decode(): letter for letter in rig.seen(DeadLetter)}
    assert [decode(letters[f"p/{fault}"].value) for fault in faults] == bad
    assert letters["p/raises"].cause == "tally failed on it: ZeroDivisionError()"
    assert {(failed.test_id, failed.offset) for failed in rig.seen(FailedKey)} == {
        (fault, letters[f"p/{fault}"].offset) for fault in faults
    }

    rig.start().append(bad)
    assert rig.viewed_at_start == dict.fromkeys(tests, 2)
    rig.settle()
    assert rig.findings() == expected_findings(before + after + bad)
    assert len(rig.seen(DeadLetter)) == len(faults)


def test_a_state_that_cannot_be_read_is_kept_and_a_failed_tick_is_put_off(rig):
    def upgrade(data):
        return b"damaged" if b"odd" in data else data

    def tick(tally, now, policies):
        return TALLY.tick(tally, now, policies) if now > 500_000 else 1 / 0

    rig.start().append([attempt(1, "odd"), attempt(1, "odd too"), attempt(1, duration_ms=5000)])
    rig.settle()
    rig.stop()
    rig.now = 6000
    faulty = replace(
        TALLY,
        state=StateFormat("tally", Tally, upgrade),
        tick=tick,
        starts_over=lambda event: event.job_id == "anew",
    )
    rig.start(faulty).append([attempt(2, "odd"), attempt(2, "odd too", job_id="anew")])
    wait_for(lambda: len(rig.seen(FailedKey)) == 2)
    rig.now += TICK_RETRY_MS
    wait_for(lambda: ("t#alarm", "rang") in rig.findings())
    rig.settle()
    rig.stop()
    assert sorted(letter.key for letter in rig.seen(DeadLetter)) == [b"p/odd", b"p/t"]

    mended = replace(TALLY, state=StateFormat("tally", Tally, lambda data: data))
    rig.start(mended).append([attempt(2, "odd")])
    rig.settle()
    assert rig.viewed == {"odd": 2, "odd too": 1, "t": 1}


def test_a_dropped_key_leaves_nothing_and_starts_anew(rig):
    log = rig.start()
    log.append([attempt(1, test, duration_ms=5000) for test in ("gone", "back", "kept")])
    rig.settle()
    log.append([attempt(2, test, job_id="drop") for test in ("gone", "back", "unknown")])
    log.append([attempt(3, "back")])
    rig.settle()
    assert rig.viewed["back"] == 1

    rig.now += DROPPED_MS
    wait_for(lambda: rig.stored_keys() == {"p/back", "p/kept"})
    wait_for(lambda: ("kept#alarm", "rang") in rig.findings())
    rig.stop()
    rig.start().append([attempt(4, test) for test in ("gone", "back", "kept")])
    rig.settle()
    assert rig.viewed == {"gone": 1, "back": 2, "kept": 2}
    assert [name for name, summary in rig.findings() if summary == "rang"] == ["kept#alarm"]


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
