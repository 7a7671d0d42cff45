"""An excuse is no wider than its evidence: by place, by value, and for holds."""

import json
from collections import defaultdict
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeband.failures.signature import mask, signature
from flakeband.failures.values import values_in
from tests.builders import TEST, Story, sound


def status(code):
    return f"AssertionError: assert {code} == 200"


def flaking(*errors, story=None, **fields):
    story = story or sound()
    for error in errors:
        story.runs("f...", error, **fields)
    assert story.card().quarantined
    return story


def excused(story, error, **fields):
    return bool(story.gate(error, branch="change", **fields).excused)


def test_a_flake_that_always_gets_503_does_not_excuse_401():
    story = flaking(*[status(503)] * 3)
    assert excused(story, status(503))
    [decision] = story.gate(status(401), branch="change").blocking
    assert decision.rule == "new_signature"
    assert "has 401 where the flake always has 503" in decision.why


def test_only_the_value_that_the_flake_shows_differing_may_differ():
    story = flaking(*(f"AssertionError: confidence {c} is below 0.7" for c in (0.61, 0.55)))
    assert excused(story, "AssertionError: confidence 0.68 is below 0.7")
    assert not excused(story, "AssertionError: confidence 0.68 is below 0.9")


@pytest.mark.parametrize("branch", ["main", "a-bug"])
def test_a_real_bug_that_was_seen_once_does_not_widen_the_excuse(branch):
    story = flaking(*[status(503)] * 3).runs("F", status(401), branch=branch).runs("....")
    assert not excused(story, status(401))
    assert excused(story, status(503))


def test_a_branch_cannot_widen_an_excuse_for_itself():
    story = flaking("KeyError: 1 of 2", status(503)).runs("f", status(401), branch="change")
    assert not excused(story.runs(".."), status(401))


@pytest.mark.parametrize(
    "template",
    [
        "TimeoutError: no answer after {} ms",
        "TimeoutError: gave up in {}.25s",
        "ConnectionRefusedError: localhost:{} refused",
        "OSError: cannot bind ('127.0.0.1', {})",
        "OSError: port {} is in use",
        "FileNotFoundError: /tmp/pytest-of-ci/pytest-{}/data.bin",
        "KeyError: 'order 5f1c{}ab not found'",
        "AssertionError: stale since 2026-01-05T10:00:00.{}",
        "AssertionError: <Cart object at 0x7f3a5c{}10> is empty",
        "RuntimeError: process {} did not stop",
    ],
)
def test_what_is_plainly_a_time_an_id_a_port_or_a_temporary_path_may_always_differ(template):
    assert excused(flaking(*[template.format(4711)] * 2), template.format(5832))


@pytest.mark.parametrize(
    ("flake", "bug"),
    [
        ("i2c read returned 0xff", "i2c read returned 0x00"),
        ("exit code 137", "exit code 1"),
        ("expected [1, 2, 3] to be sorted", "expected [1, 2] to be sorted"),
        ("got 503 after 20 ms", "got 401 after 20 ms"),
        ("expected -1 to be 1", "expected 1 to be 1"),
        ("sensor2 is silent", "sensor3 is silent"),
    ],
)
def test_any_other_value_may_not(flake, bug):
    assert signature(flake, None) == signature(bug, None)
    story = flaking(flake, flake)
    assert (excused(story, flake), excused(story, bug)) == (True, False)


@given(st.text("ab 019#.:-x/_'", max_size=40))
def test_a_line_has_one_value_for_each_place_that_its_signature_masks(line):
    assert len(values_in(line)) == mask(line).count("#")


def java(line):
    return {"stack_trace": f"\tat shop.CartTest.total(CartTest.java:{line})"}


def test_the_statements_text_is_preferred_to_its_line():
    story = flaking("boom", "boom", source_hash="same-text", **java(20))
    assert excused(story, "boom", source_hash="same-text", **java(27))
    assert not excused(story, "boom", source_hash="other-text", **java(20))
    assert excused(story, "boom", **java(20))
    assert not excused(story, "boom", **java(27))


def test_a_hold_covers_the_failures_that_it_was_given_for():
    story = sound().runs("F.", status(503))
    story.order("hold", signatures=[signature(status(503), None)])
    story.runs("F.", status(401), branch="a-bug")
    assert (excused(story, status(503)), excused(story, status(401))) == (True, False)


def test_a_hold_leaves_out_a_branchs_failure_where_the_default_branch_has_its_own():
    story = sound().runs("F.", status(503)).runs("F", status(401), branch="a-bug")
    story.order("hold", signatures=[signature(status(503), None)])
    assert (excused(story, status(503)), excused(story, status(401))) == (True, False)


def subtest(region):
    stack = "    with self.subTest(region=region):\n>       self.fail()\ntest_it.py:4: Failure"
    return {"stack_trace": f"{stack}\nin subtest (region={region!r})" if region else stack}


def test_an_excuse_for_an_unnamed_subtest_holds_until_evidence_names_one():
    story = flaking("boom", "boom", **subtest(None))
    regions = None, "eu", "ap"
    assert [excused(story, "boom", **subtest(each)) for each in regions] == [True, True, True]
    flaking("boom", story=story, **subtest("eu"))
    assert [excused(story, "boom", **subtest(each)) for each in regions] == [False, True, False]


def test_a_hold_with_no_failure_to_go_by_is_wide_until_the_default_branch_shows_two():
    story = sound().order("hold", signatures=[signature(status(503), None)])
    assert excused(story, status(401))
    story.runs("FF", status(503))
    assert (excused(story, status(503)), excused(story, status(401))) == (True, False)


def test_evidence_with_no_text_is_wide_until_evidence_with_text_stands():
    def output(line):
        return f"[the end of its output]\n{line}"

    story = flaking(None, None)
    assert excused(story, output("checksum wrong"))
    assert "no better than a mute" in story.card().excuses[0].why
    flaking(output("port in use"), story=story)
    assert excused(story, output("port in use"))
    assert not excused(story, output("checksum wrong"))


def test_a_policy_that_goes_by_a_figure_excuses_no_other_value_either():
    story = sound('quarantine_on = "flake_rate"').runs("f.", status(503))
    assert (excused(story, status(503)), excused(story, status(401))) == (True, False)


def test_few_pairs_of_real_bugs_in_one_test_could_excuse_one_another(shared):
    by_test = defaultdict(list)
    for path in sorted(shared.glob("failures/defects4j/*.jsonl")):
        for failure in map(json.loads, path.read_text().splitlines()):
            by_test[path, failure["test_id"]].append(failure)
    pairs, alike = set(), set()
    for test, failures in by_test.items():
        for flake, bug in permutations(failures, 2):
            if flake["cause"] != bug["cause"]:
                pairs.add(pair := (test, frozenset([flake["cause"], bug["cause"]])))
                story = Story("[budget]\ngreen = 0.999", neighbours=0)
                flaking(
                    *[flake["error_message"]] * 3, story=story, stack_trace=flake["stack_trace"]
                )
                if excused(story, bug["error_message"], stack_trace=bug["stack_trace"]):
                    alike.add(pair)
    print(f"{len(alike)} of {len(pairs)} pairs")
    assert len(pairs) == 40
    assert len(alike) <= 7


@pytest.mark.parametrize("branches", [("a", "b", "c"), ("main", "c", "main")])
def test_a_hold_covers_no_failure_but_the_one_that_was_shown(branches):
    story = sound()
    for code, branch in zip((503, 401, 500), branches, strict=True):
        story.runs("F", status(code), branch=branch).runs("FF.", "KeyError: 'other'")
    story.order("hold", signatures=[signature(status(500), None)])
    assert [excused(story, status(code)) for code in (503, 401, 500)] == [False, False, True]


def test_a_failure_that_is_published_before_its_gate_is_not_counted_against_itself():
    story = sound().runs("f....." * 10)
    for excused_still in True, False:
        attempts, job = story.sequence.events(story.results_of({TEST: "F"}, branch="a", job_id="j"))
        for attempt in attempts:
            attempt.attempt_id += attempt.commit_sha
            attempt.report_digest = attempt.commit_sha
        assert bool(story.backtest.gate(attempts).excused) == excused_still
        story.backtest.learn(attempts, job)
        assert bool(story.backtest.gate(attempts).excused) == excused_still
