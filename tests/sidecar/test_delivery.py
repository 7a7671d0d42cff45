"""The spool, the cached list and the watched folder."""

import time

import pytest

from flakeband.events import Order
from flakeband.events.terms import ANY_SIGNATURE
from flakeband.sidecar.delivery.connection import ServerConnection
from flakeband.sidecar.delivery.watching import Watcher
from flakeband.sidecar.settings import Settings
from tests.sidecar.stage import FAULT, FLAKE, FLAKY, answer, flakeband, junit
from tools.kafka_broker import free_port

REPORT = junit(flaky=FLAKE, a=None, b=None)


@pytest.fixture(autouse=True)
def _a_report(here):
    (here / "a.xml").write_text(REPORT)


@pytest.mark.parametrize(("status", "code"), [(503, 0), (429, 0), (413, 2), (403, 2), (401, 2)])
def test_what_cannot_be_sent_now_is_sent_later_once(gateway, status, code):
    gateway.refusal = status
    for _ in range(2):
        done = flakeband("publish", "a.xml")
        assert done.exit_code == code
        assert f"answered {status}" in done.stderr
    flushed = flakeband("publish", "--flush")
    assert flushed.exit_code != 0
    assert "still in the spool: 1 file" in flushed.stderr
    gateway.refusal = None
    assert [answer("publish", "--flush")["unspooled"] for _ in range(2)] == [3, 0]
    assert (len(gateway.attempts), len(gateway.jobs)) == (3, 1)


def test_a_day_offline_loses_nothing_and_keeps_its_order(gateway):
    gateway.refusal = 502
    for hour in range(24):
        flakeband("publish", "a.xml", "--job-id", hour)
    gateway.refusal = None
    flakeband("publish", "a.xml", "--job-id", 24)
    assert [job.job_id for job in gateway.jobs] == [str(hour) for hour in range(25)]


def test_a_batch_that_is_too_large_goes_in_parts(gateway):
    gateway.most_events = 1
    assert answer("publish", "a.xml")["sent"] == 3
    assert (len(gateway.attempts), len(gateway.batches[-1].jobs)) == (3, 1)


def test_with_nothing_listening_a_passing_job_passes_and_is_spooled(here):
    (here / "ok").write_text(junit(a=None))
    url = f"http://127.0.0.1:{free_port()}"
    summary = answer("run", "--url", url, "--report", "b.xml", "--", "cp", "ok", "b.xml")
    assert (summary["exit_code"], summary["published"]["spooled"]) == (0, 1)
    assert flakeband("publish", "--url", url, "--no-spool", "a.xml").exit_code == 75


def test_a_full_spool_refuses_the_new_and_keeps_the_old(gateway, monkeypatch):
    gateway.refusal = 503
    flakeband("publish", "a.xml", "--job-id", "old")
    monkeypatch.setenv("FLAKEBAND_SPOOL_MB", "0.0001")
    done = flakeband("publish", "a.xml", "--job-id", "new")
    assert (done.exit_code, "is full" in done.stderr) == (75, True)
    gateway.refusal = None
    flakeband("publish", "--flush")
    assert [job.job_id for job in gateway.jobs] == ["old"]


def test_a_damaged_file_in_the_spool_holds_up_no_other(gateway):
    gateway.refusal = 503
    for job in "12":
        flakeband("publish", "a.xml", "--job-id", job)
    first = min(ServerConnection(Settings.of()).spool.sizes())
    first.write_bytes(first.read_bytes()[:-9])
    gateway.refusal = None
    assert "damaged" in flakeband("publish", "--flush").stderr
    assert [job.job_id for job in gateway.jobs] == ["2"]


def test_the_token_goes_with_every_request(gateway, monkeypatch):
    monkeypatch.setenv("FLAKEBAND_TOKEN", "t0ken\n")
    flakeband("publish", "a.xml")
    assert gateway.tokens == ["Bearer t0ken"] * 2


def test_the_cached_list_excuses_for_an_hour(gateway):
    gateway.excuses()
    assert answer("gate", "a.xml")["list"] == "server"
    gateway.refusal = 503
    summary = answer("gate", "a.xml")
    assert (summary["list"], summary["excused"]) == ("cache", [FLAKY])
    for minutes, entries in ((59, 1), (61, 0), (-5, 0)):
        link = ServerConnection(Settings.of(), clock=lambda m=minutes: time.time() + m * 60)
        assert len(link.listing("default").content.entries) == entries
    assert answer("gate", "a.xml", "--project", "another")["blocking"] == [FLAKY]


@pytest.mark.parametrize(("hours_left", "excused"), [(1, [FLAKY]), (-1, [])])
def test_a_hold_ends_on_time_while_the_server_is_away(gateway, hours_left, excused):
    end = int((time.time() + hours_left * 3600) * 1000)
    hold = Order(
        command_id="1",
        action="hold",
        actor="@cart",
        at=0,
        signatures=(ANY_SIGNATURE,),
        expires_at=end,
    )
    gateway.lists(FLAKY, manual=hold)
    for gateway.refusal, source in ((None, "server"), (503, "cache")):
        summary = answer("gate", "a.xml")
        assert (summary["list"], summary["excused"]) == (source, excused)
    assert excused or "ran out" in summary["decisions"]["blocking"][0]["why"]


def test_an_expired_hold_leaves_what_the_evidence_excuses(gateway, here):
    hold = Order(
        command_id="1",
        action="hold",
        actor="@cart",
        at=0,
        signatures=(ANY_SIGNATURE,),
        expires_at=1,
    )
    gateway.excuses(manual=hold)
    assert answer("gate", "a.xml")["excused"] == [FLAKY]
    (here / "a.xml").write_text(junit(flaky=FAULT))
    assert answer("gate", "a.xml")["blocking"] == [FLAKY]


def test_a_list_that_was_old_when_fetched_lapses_sooner(gateway):
    gateway.excuses()
    gateway.listing.age_seconds = 50 * 60
    done = flakeband("gate", "a.xml")
    assert (done.exit_code, "50 minutes behind" in done.stderr) == (0, True)
    gateway.refusal = 503
    for minutes, entries in ((9, 1), (11, 0)):
        link = ServerConnection(Settings.of(), clock=lambda m=minutes: time.time() + m * 60)
        assert len(link.listing("default").content.entries) == entries


def test_a_refusal_is_shown_and_the_cache_does_not_cover_for_it(gateway):
    gateway.excuses()
    flakeband("gate", "a.xml")
    gateway.refusal = 403
    done = flakeband("gate", "a.xml")
    assert (done.exit_code, "answered 403" in done.stderr) == (1, True)


def test_a_history_with_a_bad_line_is_not_half_published(gateway, here):
    lines = flakeband("parse", "--json", "a.xml").stdout
    (here / "h.jsonl").write_text(lines + '{"test_id": "cut"\n')
    done = flakeband("publish", "h.jsonl")
    assert (done.exit_code, gateway.batches) == (2, [])
    assert "h.jsonl, line 4" in done.stderr


def test_a_report_and_its_history_lines_are_the_same_attempts(gateway, here):
    (here / "h.jsonl").write_text(flakeband("parse", "--json", "a.xml").stdout)
    for file in ("a.xml", "h.jsonl"):
        flakeband("publish", file)
    assert gateway.batches[0] == gateway.batches[1]


def test_a_suites_name_keeps_packages_apart(gateway):
    flakeband("publish", "a.xml", "--suite", "web", "--backfill")
    assert (gateway.attempts[0].test_id, gateway.jobs[0].backfill) == (f"web::{FLAKY}", True)


class Watch:
    def __init__(self, folder):
        self.now = 0
        self.watcher = Watcher(folder, Settings.of(), settle=2, clock=lambda: self.now)

    def wait(self, seconds):
        receipts = self.watcher.sweep()
        self.now += seconds
        return receipts + self.watcher.sweep()


def test_a_watched_file_is_published_once_it_is_complete(gateway, here):
    watch = Watch(here)
    (here / "a.xml").write_text(REPORT[:50])
    assert watch.wait(10) == []
    (here / "a.xml").write_text(REPORT)
    assert watch.wait(1) == []
    assert [receipt.sent for receipt in watch.wait(2)] == [3]
    assert watch.wait(60) == Watch(here).wait(60) == []
    assert len(gateway.attempts) == 3


def test_a_watched_file_that_stays_bad_is_named_once(gateway, here):
    watch = Watch(here)
    (here / "a.xml").write_text(REPORT[:50])
    [receipt] = watch.wait(31)
    assert "a.xml" in receipt.errors[0]
    assert watch.wait(60) == gateway.batches == []


def test_a_watched_go_stream_is_not_published_while_its_package_runs(gateway, here):
    (here / "a.xml").unlink()
    stream = '{"Action":"pass","Package":"p","Test":"T"}\n'
    watch = Watch(here)
    (here / "go.json").write_text(stream)
    assert watch.wait(120) == []
    (here / "go.json").write_text(stream + '{"Action":"pass","Package":"p"}\n')
    assert [receipt.sent for receipt in watch.wait(2)] == [1]
    assert len(gateway.attempts) == 1


def test_a_watcher_empties_the_spool_when_the_server_is_back(gateway, here):
    watch, gateway.refusal = Watch(here), 503
    assert [receipt.spooled for receipt in watch.wait(2)] == [3]
    gateway.refusal = None
    assert [receipt.unspooled for receipt in watch.wait(10)] == [3]
