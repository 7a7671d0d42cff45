import json
import random
from itertools import combinations
from math import hypot

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.clustering import accuracy, failures
from flakeband.cli import main
from flakeband.triage.clustering import cluster
from flakeband.triage.linkage import link


def python(error, *calls):
    frames = "".join(
        f'  File "/build/{file}", line {line}, in {function}\n    {function}_body()\n'
        for file, line, function in calls
    )
    return error, f"Traceback (most recent call last):\n{frames}{error}"


def test_eighty_failures_become_three_causes():
    words = ["cart", "login", "search", "refund", "upload", "export", "audit", "profile"]
    tests = [
        (f"tests/test_{area}.py", 10 + n, f"test_{area}_{verb}")
        for area in words
        for n, verb in enumerate([*words, "empty", "twice"])
    ]
    random.Random(1).shuffle(tests)
    outage = [python("ConnectionRefusedError: port 5432", test) for test in tests[:50]]
    bug = [
        python(f"KeyError: '{test[2]}'", test, ("shop/prices.py", 40, "rate"))
        for test in tests[50:75]
    ]
    renamed = [
        python("AttributeError: module 'shop' has no attribute 'tax'", t) for t in tests[75:]
    ]
    assert cluster(outage + bug + renamed) == [0] * 50 + [1] * 25 + [2] * 5


def test_one_kind_of_crash_in_unrelated_code_is_two_causes():
    error = "IndexError: list index out of range"
    cart = python(error, ("tests/test_cart.py", 3, "test_total"), ("shop/cart.py", 9, "total"))
    mail = python(error, ("tests/test_mail.py", 7, "test_greeting"), ("shop/mail.py", 70, "greet"))
    assert cluster([cart, mail]) == [0, 1]


def pytest_assert(name, statement, said, *before):
    source = "".join(f"        {line}\n" for line in before)
    stack = f"    def test_{name}():\n{source}>       {statement}\nE       {said}\n\n"
    return said, f"{stack}tests/test_{name}.py:{len(name)}: AssertionError"


NAMES = [f"{verb}_{noun}" for verb in ("shows", "mails", "sums") for noun in "VWXYZ"]


def test_asserts_on_what_one_function_returns_are_one_cause():
    money = [
        pytest_assert(name, f"assert money({n}) == '{n}.00'", f"assert '{n}.0' == '{n}.00'")
        for n, name in enumerate(NAMES)
    ]
    money.append(pytest_assert("kept", "assert got == 'x'", "assert 'y' == 'x'", "got = money(1)"))
    others = [
        pytest_assert("stock", "assert len(shelf()) == 3", "assert 2 == 3"),
        pytest_assert("greeting", "assert len(greet('Al')) == 9", "assert 0 == 9"),
    ]
    assert cluster(money + others) == [0] * 16 + [1, 2]


@pytest.mark.parametrize("said", ["assert 500 == 200", "assert 'draft' == 'paid'"])
def test_asserts_that_saw_the_same_rare_values_are_one_cause(said):
    texts = [pytest_assert(name, f"assert {name}.state == wanted", said) for name in NAMES]
    assert cluster(texts) == [0] * 15


@pytest.mark.parametrize(
    ("error", "values"),
    [
        ("ConnectionRefusedError: connection to localhost:{} refused", (5432, 6379)),
        ("OSError: [Errno 111] Connect call failed ('127.0.0.1', {})", (5432, 6379)),
        ("db_test.go:12: dial tcp 127.0.0.1:{}: connect: connection refused", (5432, 6379)),
        ("urllib.error.HTTPError: HTTP Error {}", (401, 404)),
        ("HTTPError: {} Client Error for url: http://shop/cart", (401, 404)),
        ("assert {} == 200", (401, 404)),
    ],
)
def test_another_port_or_status_is_another_cause(error, values):
    assert cluster([(error.format(value), None) for value in values * 2]) == [0, 1, 0, 1]


@pytest.mark.parametrize("ports", [(41234, 52345), range(5000, 5012)])
def test_ports_that_tests_picked_are_one_cause(ports):
    assert set(cluster([(f"ConnectionRefusedError: port {port}", None) for port in ports])) == {0}


def test_failures_with_no_text_stand_together_and_apart_from_the_rest():
    assert cluster([(None, None), ("KeyError: 'a'", None), ("", "")]) == [0, 1, 0]
    assert cluster([]) == []


def test_the_order_of_failures_does_not_matter():
    texts = failures(120, 25)
    shuffled = random.Random(2).sample(texts, len(texts))
    first, second = (dict(zip(each, cluster(each), strict=True)) for each in (texts, shuffled))
    assert len(set(first.values())) > 10
    assert all(
        (first[a] == first[b]) == (second[a] == second[b]) for a, b in combinations(texts, 2)
    )


@given(st.randoms(use_true_random=True).map(lambda r: r.getrandbits(16)))
def test_linkage_leaves_no_two_groups_that_are_close_enough_to_merge(seed):
    chance = random.Random(seed)
    raw = [{term: chance.random() for term in chance.sample("abcdef", 3)} for _ in range(9)]
    vectors = [{term: w / hypot(*v.values()) for term, w in v.items()} for v in raw]
    found = link(vectors, range(9), 0.5)
    groups = [[v for v, g in zip(vectors, found, strict=True) if g == name] for name in set(found)]
    for left, right in combinations(groups, 2):
        total = sum(a[t] * b.get(t, 0) for a in left for b in right for t in a)
        assert total / (len(left) * len(right)) < 0.5


def test_it_beats_the_best_baseline_on_real_bugs(shared):
    pairwise, cubed = accuracy(cluster)
    assert pairwise > 0.62
    assert cubed > 0.85


def run(tmp_path, text, *flags):
    (tmp_path / "failures.jsonl").write_bytes(text.encode())
    return CliRunner().invoke(main, ["cluster", str(tmp_path / "failures.jsonl"), *flags])


LINES = [
    '{"test_id": "a", "error_message": "KeyError: 1", "cause": "ignored"}',
    '{"Test_ID": "支付\\u001b[31m", "Error_Message": "disk is full", "stack_trace": null}',
    '{"test_id": "c", "error_message": "KeyError: 2"}',
]


@pytest.mark.parametrize("text", ["\n".join(LINES), "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n"])
def test_the_command_answers_each_line_in_order(tmp_path, text):
    lines = run(tmp_path, text, "--json").stdout.splitlines()
    assert [json.loads(line)["cluster"] for line in lines] == [0, 1, 0]
    shown = run(tmp_path, text).stdout
    assert "3 failures in 2 clusters" in shown
    assert "支付\\x1b[31m" in shown


@pytest.mark.parametrize("bad", ["{", "[]", '{"name": "a"}', '{"error_message": 7}'])
def test_a_bad_line_is_named(tmp_path, bad):
    result = run(tmp_path, f"{LINES[0]}\n{bad}\n", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "failures.jsonl, line 2: " in result.stderr
