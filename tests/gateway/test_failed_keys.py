"""What users meet when a processor fails on one test or project."""

import json
import sys

import pytest

from flakeband.events import BoardLoad, Command
from flakeband.events.terms import MAX_COUNT
from flakeband.quarantine.gate import decide
from flakeband.sidecar.delivery.connection import ServerConnection
from flakeband.sidecar.settings import Settings
from flakeband_services.scorer import service as scorer
from tests.builders import TEST, quarantined
from tests.gateway.stack import running

pytestmark = pytest.mark.slow

BUG = {"on": False}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Its scorer fails on the failures of one environment, while the bug is on."""
    step = scorer.step

    def faulty(state, event, policies):
        if BUG["on"] and getattr(event, "env_id", "") == "odd" and event.status == "fail":
            raise KeyError("odd")
        return step(state, event, policies)

    patch = pytest.MonkeyPatch()
    patch.setattr(scorer, "step", faulty)
    with running(tmp_path_factory.mktemp("failing")) as made:
        patch.undo()  # stories are told with the same step
        yield made


def ruling(project):
    """On the test's failing with its known flake."""
    listing = ServerConnection(Settings(url=project.stack.url)).listing(project.name).content
    story = quarantined()
    attempts, _ = story.sequence.events(story.results_of({TEST: "F"}))
    return decide(attempts, listing)


def failed_keys(stack):
    [family] = [f for f in stack.app.state.gauges.collect() if f.name == "flakeband_failed_keys"]
    return {sample.labels["topic"]: sample.value for sample in family.samples if sample.value}


def places(stack):
    letters = json.loads(stack.cli("dead-letters", "list", "--json").stdout)
    return ["{topic}/{partition}/{offset}".format(**letter) for letter in letters]


def test_a_test_whose_results_were_set_aside_is_not_excused_until_they_are_dealt_with(stack):
    BUG["on"] = True
    shop, other = (
        stack.project(quarantined().runs("FF", env_id="odd")),
        stack.project(quarantined()),
    )
    assert shop.order(
        "quarantine", TEST, signatures=["any"], reason="r", expires_at=stack.clock() + 10**7
    ).is_success
    stack.settle()

    first, second = places(stack)
    [blocked] = ruling(shop).blocking
    assert f"replay or dismiss the dead letter {second}" in blocked.why
    assert not shop.get("quarantine")["entries"][0]["quarantined"], "for release 1's gates too"
    assert ruling(other).excused
    assert failed_keys(stack) == {"attempts": 1}

    assert "Dismissed 1 of 1" in stack.cli("dead-letters", "dismiss", second).output
    assert ruling(shop).blocking, "one letter still waits"
    assert "Replayed 1 of 1" in stack.cli("dead-letters", "replay").output
    assert ruling(shop).blocking, "the bug is still there"
    [again] = places(stack)
    assert again != first

    BUG["on"] = False
    assert stack.cli("dead-letters", "replay").exit_code == 0
    assert ruling(shop).excused
    assert (places(stack), failed_keys(stack)) == ([], {})


def test_dismissing_takes_places_or_all_and_names_what_it_left(stack):
    BUG["on"] = True
    shop = stack.project(quarantined().runs("F", env_id="odd"))
    [place] = places(stack)

    assert stack.cli("dead-letters", "dismiss").exit_code == 2
    assert ruling(shop).blocking
    assert stack.cli("dead-letters", "dismiss", "--all").exit_code == 0
    assert ruling(shop).excused

    again = stack.cli("dead-letters", "dismiss", place, "jobs/0/1", "--json")
    assert again.exit_code == 1
    assert json.loads(again.stdout)["kept"] == {
        place: "it has been dismissed already",
        "jobs/0/1": "there is no such letter",
    }


def test_a_key_whose_letter_has_expired_can_still_be_freed(stack):
    BUG["on"] = True
    shop = stack.project(quarantined().runs("F", env_id="odd"))
    [place] = places(stack)
    stack.warehouse.execute("TRUNCATE TABLE dead_letters")

    assert stack.cli("dead-letters", "dismiss", "jobs/0/1").exit_code == 1
    assert ruling(shop).blocking
    assert stack.cli("dead-letters", "dismiss", place).exit_code == 0
    assert ruling(shop).excused


def test_the_largest_numbers_that_are_accepted_overflow_nothing(stack):
    huge = stack.project()
    story = quarantined().runs(
        "FfFF", "clock skew", hardware_id="rig", clock_offset_ms=sys.float_info.max
    )
    batch = huge.batch(story)
    for attempt in batch.attempts:
        attempt.suite_size = attempt.duration_ms = MAX_COUNT
    for job in batch.jobs:
        job.passed = job.flaky = job.failed = job.skipped = MAX_COUNT
        job.boards, job.failures = [BoardLoad("rig", MAX_COUNT)], job.failures * 2

    huge.publish(batch)

    assert places(stack) == []
    [board] = stack.app.state.platform.latest.suite(huge.name).boards
    assert (board.runs, board.clock_offset_ms) == (MAX_COUNT, sys.float_info.max)
    for route in ("summary", "quarantine", "jobs", "benches", "causes", "review", "tests"):
        huge.get(route)
    huge.get("job", id=batch.jobs[-1].job_id)
    huge.get("test", id=TEST)


def test_the_gateway_gives_a_failure_the_reason_that_the_sidecar_does(stack):
    shop = stack.project()
    stack_trace = 'File "cart.py", line 3, in total\n    wait(timeout=5)\nKeyError: 1'
    batch = shop.batch(quarantined().runs("F", "KeyError: 1", stack_trace=stack_trace))
    failed = next(a for a in reversed(batch.attempts) if a.status == "fail")
    assert failed.fail_reason == "CRASH"
    failed.fail_reason = None

    shop.publish(batch)

    assert shop.get("test", id=TEST)["recent_runs"][0]["fail_reason"] == "CRASH"


def test_an_order_that_carries_an_unreadable_state_becomes_a_letter(stack):
    shop = stack.project(quarantined())
    order = {"project": shop.name, "test_id": TEST, "at": 0, "actor": "a", "other_test_id": "old"}
    stack.log.append([Command(command_id="1", action="adopt", card=b"\xc1", **order)])
    stack.settle()

    assert "carries no readable scorer state" in stack.cli("dead-letters", "list").output
    assert ruling(shop).blocking
    assert stack.cli("dead-letters", "dismiss", "--all").exit_code == 0
