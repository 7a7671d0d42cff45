"""What release 1 stored opens with today's code, gives the same answers, and can be built on."""

import json
import shutil
import time
from datetime import timedelta

import pytest

from flakeband.api.client import Client
from flakeband.sidecar.delivery.connection import ServerConnection
from flakeband.sidecar.settings import Settings
from tests.compatibility import story
from tests.compatibility.release import FIXTURES, fill_broker, recorded, server_at, unpack
from tests.runtime.platforms import Platform

RELEASED = recorded("answers")
# Sentences for people, which any version may reword.
PROSE = {
    "why", "priority_why", "detail", "reason", "summary", "evidence", "gate", "outlook",
    "next_step", "derivation",
}  # fmt: skip
# Release 1 left out of these the flakes that fail every attempt.
CORRECTED = {"expected_green", "expected_green_quarantined"}
# What has been decided about a test. Figures are left out: a later rule may work them out anew.
DECIDED = "band", "quarantined", "status", "attempts", "former_ids"
# These hold the times of orders, which differ between the two runtimes' recordings.
ORDERS = "manual", "claim", "verdict", "quarantined_since"


def differences(old, new, path=""):
    """Where a new answer no longer says what the old one did. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name not in new:
                yield f"{path}/{name} is gone"
            elif name in CORRECTED:
                continue
            elif not (name in PROSE and isinstance(value, str) and new[name]):
                yield from differences(value, new[name], f"{path}/{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif old != new:
        yield f"{path} was {old!r:.200}, and is {new!r:.200}"


def decisions(answers, fields=DECIDED):
    tests = {
        test: {name: card[name] for name in fields}
        | {"causes": [c["kind"] for c in card["causes"]]}
        for test, card in answers["tests"].items()
    }
    return {"tests": tests, "rulings": answers["rulings"]}


def orders(answers):
    return {test: {name: card[name] for name in ORDERS} for test, card in answers["tests"].items()}


def moved_sidecar_state(folder, url):
    """A sidecar keeps a folder for each address, and today's server has another port."""
    connection = ServerConnection(Settings(url=url, state_dir=str(folder / "sidecar")))
    [old] = unpack("sidecar", folder / "unpacked").iterdir()
    shutil.copytree(old, connection.folder, dirs_exist_ok=True)
    return connection


def publish(platform, project, lines):
    platform.run("publish", story.write(platform.folder / "more.jsonl", lines))
    platform.gateway.settle(project)


def assert_goes_on(platform, stored):
    """The spool is delivered, and then each part of each state is put to use."""
    moved_sidecar_state(platform.folder, platform.gateway.url)
    # Publishing a job that was counted before the upgrade changes nothing, and empties the spool.
    publish(platform, "shop", story.shop(story.AFTER_ORDERS))
    now = story.answers(platform)
    assert not list(differences(decisions(RELEASED["continued"]), decisions(now)))
    assert not list(differences(orders(stored), orders(now)))
    assert now["shop/summary"]["jobs"] == RELEASED["continued"]["shop/summary"]["jobs"]
    [broken] = [c for c in now["shop/causes"]["items"] if "cart::broken" in c["tests"]]
    assert (broken["job_id"], broken["labels"][0]["label"]) == ("linux-149", "TEST_BUG")

    publish(platform, "lab", story.lab(range(48, 52)))
    assert platform.get("lab", "quarantine")["flagged_boards"] == ["rig-3"]

    def pass_in(pipelines):
        tests = dict.fromkeys(["cart::flaky", "cart::new_name", "cart::broken"], ".")
        for n in pipelines:
            at, commit = story.WRITTEN + timedelta(seconds=n), f"{n:07x}" + "f" * 33
            yield from story.job(f"later-{n}", at, tests, env_id="linux", commit_sha=commit)

    publish(platform, "shop", pass_in(range(5)))
    listed = platform.listed("shop")
    assert all(listed[test]["excuses"] for test in ("cart::flaky", "cart::new_name"))
    assert not listed.get("cart::broken", {}).get("causes")
    publish(platform, "shop", pass_in(range(5, 80)))
    assert set(platform.get("shop", "lists/quarantined")) == {
        "cart::claimed", "cart::flaky_on_mac", "cart::flaky_then_broken", "cart::held",
    }  # fmt: skip


def test_a_data_directory_gives_the_same_answers_and_goes_on(tmp_path):
    with server_at(story.OPENED, unpack("data", tmp_path / "data")) as server:
        platform = Platform(tmp_path, server.ready())
        assert not list(differences(RELEASED["stored"], story.answers(platform)))
        session = Client(server.url, token=RELEASED["token"]).get("/api/v1/session")
        assert b'"name":"ci","project":"shop","scopes":["publish"]' in session
        assert_goes_on(platform, RELEASED["stored"])


@pytest.mark.slow
def test_a_backup_is_restored_with_the_same_answers(tmp_path):
    server = server_at(story.OPENED, tmp_path / "data")
    platform = Platform(tmp_path, server)
    platform.run("restore", FIXTURES / "backup.tar.gz", "--data", server.data)
    with server:
        server.ready()
        assert not list(differences(RELEASED["stored"], story.answers(platform)))


@pytest.mark.kafka
def test_a_clusters_topics_give_the_same_answers_and_go_on(tmp_path, broker):
    stored = recorded("kafka-answers")
    fill_broker(broker.address)
    with server_at(story.OPENED, tmp_path / "data", "--kafka", broker.address) as server:
        platform = Platform(tmp_path, server.ready())
        assert not list(differences(stored, story.answers(platform)))
        assert_goes_on(platform, stored)


def test_a_cached_list_still_excuses_while_the_server_is_away(tmp_path):
    never_started = server_at(story.OPENED, tmp_path / "data")
    connection = moved_sidecar_state(tmp_path, never_started.url)
    for path in connection.folder.glob("list-*"):
        cached = json.loads(path.read_bytes())
        path.write_text(json.dumps(cached | {"fetched_at": time.time()}))

    rulings = story.rulings(Platform(tmp_path, never_started))

    assert rulings == RELEASED["stored"]["rulings"]


def test_the_comparison_allows_new_fields_and_words_and_nothing_else():
    old = {"band": "red", "why": "old words", "excuses": [{"signature": "a"}]}
    assert not list(differences(old, old | {"why": "new words", "more": 1}))
    for change in {"band": "green"}, {"why": ""}, {"excuses": []}, {"excuses": [{}]}:
        assert list(differences(old, old | change))


def test_a_directory_in_which_release_1_stored_an_overflowed_sum_starts_and_heals(tmp_path):
    with server_at(story.OPENED, unpack("overflowed", tmp_path / "data")) as server:
        platform = Platform(tmp_path, server.ready())
        bench = {"project": "huge", "hardware_id": "rig-0"}
        publish(platform, "huge", story.job("c", story.WRITTEN, {"t": "."}, **bench))

        assert platform.get("huge", "quarantine")["suite_size"] == 1
        assert not server.metric("flakeband_failed_keys")
