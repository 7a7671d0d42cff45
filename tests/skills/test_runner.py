"""Sampling, isolation, hooks, limits, and the sources that need no model."""

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from flakeband_skills.declarations.skills import load_skills
from flakeband_skills.runner.real import Real
from flakeband_skills.runner.sampling import Runner
from flakeband_skills.runner.saved import CACHE_SECONDS, Cache
from tests.skills.stage import (
    ASKS,
    HANG,
    SHIPPED,
    SKILL,
    calls,
    kinds,
    numbered,
    once,
    order_in,
    refuses,
    run,
    shop,
    skills,
    write,
)

REPLIES = {"p": "Shipped", "f": "Late", "e": refuses(401)}


@pytest.mark.parametrize(
    ("more", "samples", "status", "reason"),
    [
        ("", "p", "pass", None),
        ("", "fpp", "weak_pass", None),
        ("", "fpf", "fail", "ASSERTION"),
        ("", "ffe", "fail", "ASSERTION"),
        ("", "fpe", "fail", "ENV_ERR"),
        ("", "e", "fail", "ENV_ERR"),
        ("borderline: true", "ppp", "pass", None),
        ("borderline: true", "pfp", "weak_pass", None),
        ("borderline: true", "pff", "fail", "ASSERTION"),
    ],
)
def test_the_majority_of_three_decides(endpoint, more, samples, status, reason):
    shop(a=SHIPPED + more)
    endpoint.script(*map(REPLIES.get, samples))
    result = run()["a"]
    assert (result["status"], result["fail_reason"]) == (status, reason)
    assert endpoint.requests == endpoint.requests[:1] * len(samples)


def test_cases_run_side_by_side_within_the_limit(endpoint):
    together, inside, most = threading.Barrier(3, timeout=30), set(), []

    def answer(body):
        inside.add(order_in(body))
        together.wait()
        most.append(len(inside))
        together.wait()
        inside.remove(order_in(body))
        return "Shipped"

    shop(**numbered(9))
    endpoint.answer = answer
    assert [case["status"] for case in run("--concurrency", 3).values()] == ["pass"] * 9
    assert set(most) == {3}


def test_a_tool_may_fail_first_and_then_answer_in_every_sample(endpoint):
    endpoint.answer = lambda body: calls(order_id="A1") if len(body["messages"]) < 6 else "Shipped"
    shop(a=SHIPPED + "tool_errors: {query: down}\ntool_results: {query: sent}\nborderline: yes")
    used = [[c["result"] for c in s["turns"][0]["tool_calls"]] for s in run()["a"]["samples"]]
    assert used == [['{"error": "down"}', "sent"]] * 3


HOOKS = """
    from pathlib import Path

    def stock(state):
        assert "order" not in state
        print("noise")
        state["tools"]["query"] = lambda arguments: {"sent": arguments["order_id"]}
        return {"order": 'Z"9'}

    def note(state):
        with Path("notes").open("a") as file:
            file.write(f"{state['case']}\\n")

    def broken():
        raise OSError("no database")

    def odd(state):
        state["tools"] = None

    async def check(state):
        assert state["sample"]["turns"][0]["output"] == "Thanks", "it was curt"
"""


def test_a_pre_hook_fills_in_the_case_and_serves_tools_from_fresh_state(endpoint):
    write({"skills/shop/hooks.py": HOOKS})
    shop(a="conversation: ['Find {{order}}']\npre_hook: hooks.py:stock\nborderline: true")
    endpoint.answer = lambda body: "Ok" if body["messages"][2:] else calls(order_id="Z9")
    assert run()["a"]["status"] == "pass"
    sent = [message["content"] for message in endpoint.requests[-1]["messages"][1:]]
    assert sent == ['Find Z"9', None, '{"sent": "Z9"}']


def test_post_hooks_always_run(endpoint):
    write({"skills/shop/hooks.py": HOOKS})
    cases = {name: f"{case}post_hook: note\n" for name, case in numbered(4).items()}
    shop(**cases | {"c2": cases["c2"] + "pre_hook: broken", "c3": cases["c3"] + "pre_hook: odd"})
    endpoint.answer = lambda body: ["Late", refuses(500), "", calls()][order_in(body)]

    results = run("--samples", 1).values()

    assert [*map(kinds, results)] == [
        ["missing_fact"],
        ["provider_error"],
        ["hook_error"],
        ["crash"],
    ]
    assert sorted(Path("notes").read_text().split()) == list(cases)


def test_a_post_hook_can_assert():
    write({"skills/shop/hooks.py": HOOKS})
    result = once(f"{ASKS}post_hook: hooks.check")
    assert (kinds(result), result["fail_reason"]) == (["hook_assertion"], "ASSERTION")
    assert "it was curt (hooks.py:" in result["reasons"][0]


@pytest.mark.parametrize(
    ("limit", "over"),
    [
        ("cost_warning: 14", True),
        ("cost_warning: 15", False),
        ("cost_warning: 0.01\nprice: {input: 1000, output: 1}", True),
        ("cost_warning: 0.01\nprice: {input: 1, output: 1000}", False),
    ],
)
def test_going_over_the_cost_marks_a_case_and_blocks_nothing(limit, over):
    result = once(SHIPPED, SKILL + limit)
    assert (result["status"], result["over_cost"]) == ("pass", over)


def test_an_interrupt_keeps_the_results_so_far_and_runs_the_post_hook(endpoint):
    write({"skills/shop/hooks.py": HOOKS})
    shop(**{name: f"{case}post_hook: note" for name, case in numbered(4).items()})
    stuck = threading.Event()
    endpoint.answer = lambda body: "Shipped" if order_in(body) < 2 else stuck.set() or HANG
    command = [
        sys.executable,
        "-m",
        "flakeband",
        "skills",
        "run",
        "--source=real",
        "--concurrency=1",
    ]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert stuck.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[0]

    assert process.returncode == 130
    assert "2 passed, 2 left unfinished" in said
    report = json.loads(Path(".flakeband/skills/latest.json").read_text())
    assert [case["id"] for case in report["cases"]] == ["c0", "c1"]
    assert Path("notes").read_text().split() == ["c0", "c1", "c2"]


def test_the_cache_is_by_choice_and_keyed_by_all_that_is_sent(endpoint):
    cases = numbered(2)
    shop(c0=cases["c0"] + "cache: true", c1=cases["c1"])
    run()
    again = run()
    assert sorted(map(order_in, endpoint.requests)) == [0, 1, 1]
    assert [case["samples"][0]["live"] for case in again.values()] == [False, True]

    assert run("--no-cache")["c0"]["samples"][0]["live"]
    for old, new in [
        ("small", "big"),
        ("Help", "Aid"),
        ("note", "memo"),
        ("name: shop", "temperature: 1"),
    ]:
        shop(SKILL.replace(old, new))
        assert run("--cases", "c0")["c0"]["samples"][0]["live"]


def test_the_cache_lasts_a_day(endpoint, here):
    shop(a=SHIPPED + "cache: true")
    for now, asked in [(0, 1), (CACHE_SECONDS - 1, 1), (CACHE_SECONDS, 2)]:
        cache = Cache(Real(), endpoint.url, here / "cache", lambda now=now: now)
        Runner(cache, "real", 1).run(load_skills(here))
        assert len(endpoint.requests) == asked


def test_a_recording_replays_each_sample_until_the_request_changes(endpoint):
    shop(a=SHIPPED)
    endpoint.script("Late", calls(order_id="A1"), "Shipped")
    live = run("--record")["a"]
    endpoint.script(refuses(500))
    run("--record")  # an outage spoils no recording
    endpoint.requests.clear()

    replayed = run(source="recorded")["a"]
    assert (replayed["status"], replayed["reasons"]) == ("weak_pass", live["reasons"])

    shop(SKILL.replace("Help", "Aid"))
    stale = run(source="recorded")["a"]
    assert (kinds(stale), stale["samples"][0]["live"]) == (["not_recorded"], False)
    assert endpoint.requests == []


def test_a_mock_run_says_that_it_proves_only_the_wiring(endpoint):
    shop(a=SHIPPED)
    assert "only the wiring was checked" in skills("run").stdout
    assert "wiring only" in run(source="mock")["a"]["warnings"][0]
    assert endpoint.requests == []


def test_a_case_that_contradicts_itself_fails_even_as_a_mock():
    shop(a=SHIPPED + "  forbidden_facts: [shipped]")
    assert kinds(run(source="mock")["a"]) == ["forbidden_fact"]
