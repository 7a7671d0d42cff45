import re
import tomllib

import msgspec
import pytest
from click.testing import CliRunner

from flakeband.cli import main
from flakeband.cli.policy_file import load_policy
from flakeband.errors import FlakebandError
from flakeband.policy import Policy, parse_policy


@pytest.fixture
def written(tmp_path):
    path = tmp_path / "flakeband.toml"
    assert CliRunner().invoke(main, ["init", str(path)]).exit_code == 0
    return path


def test_init_writes_the_defaults_in_mode_observe(written):
    assert load_policy(written) == Policy(mode="observe")


def test_init_shows_every_number_with_its_true_default(written):
    text = re.sub(r"(?m)^#(?=\w)", "", written.read_text())
    defaults = msgspec.to_builtins(Policy(mode="observe"))
    numbers = {k: v for k, v in defaults.items() if k not in ("tests", "owners", "benches")}
    assert tomllib.loads(text) == numbers | {"routing": {}}


def test_the_examples_that_init_writes_are_valid(written):
    policy = parse_policy(re.sub(r"(?m)^# (?=\[\[|\w+ = )", "", written.read_text()))
    assert policy.for_test("tests/payments/test_a.py::test_b").owner == "@payments"


def test_init_does_not_overwrite(written):
    written.write_text("mine")
    assert CliRunner().invoke(main, ["init", str(written)]).exit_code == 2
    assert written.read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[budget]\ngreen = 90", "budget.green: Expected `float` < 1"),
        ("[budget]\ngreen = nan", "budget.green"),
        ("[budget]\ngren = 0.9", "budget.gren: unknown key; did you mean green?"),
        ('mode = "mute"', "mode: 'mute' is not one of observe, retry"),
        ("[[tests]]\nowner = 'x'", "tests[0]: Object missing required field `match`"),
        ("[[tests]]\nmatch = '*'\nretryable = 'yes'", "tests[0].retryable"),
        ("[score]\ntrend_weight = 0.5", "score: the four weights add up to 1.3"),
        ("[release]\nmin_streak = 400", "release.min_streak"),
        ("\n[budget]\ngreen = 0,9", "line 3"),
        ("version = 2", "version: 2 is not one of 1"),
        ("#" * 600_000, "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_file_and_the_key(text, message):
    with pytest.raises(FlakebandError, match=f"^my.toml: .*{re.escape(message)}"):
        parse_policy(text, "my.toml")


def test_a_file_saved_on_windows_with_other_letter_case_reads_the_same(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_bytes('\ufeffMode = "Block"\r\n\r\n[Gate]\r\ncache-minutes = 5\r\n'.encode())
    assert load_policy(path) == parse_policy('mode = "block"\ngate.cache_minutes = 5')


def test_the_last_rule_wins_for_each_setting_and_brackets_are_plain_text():
    policy = parse_policy(
        'tests = [{match = "*", owner = "@a", retryable = true}, {match = "*[1-2]", owner = "@b"}]'
    )
    rule = policy.for_test("test_add[1-2]")
    assert (rule.owner, rule.retryable) == ("@b", True)
    assert policy.for_test("test_add1").owner == "@a"


def test_check_writes_the_policy_with_its_defaults(written):
    result = CliRunner().invoke(main, ["policy", "check", str(written), "--json"])
    assert msgspec.json.decode(result.stdout, type=Policy) == Policy(mode="observe")


@pytest.mark.parametrize(
    ("pattern", "fitting"),
    [
        ("tests/pay/*", "ABD"),
        ("tests/pay/test_card.py", "ABD"),
        ("tests/pay/test_card.py::*", "ABD"),
        ("*/test_card.py::TestVisa::test_*", "B"),
        ("tests/pay/test_card.py::test_ok", "AD"),
        ("tests.pay.*", "AB"),
        ("*::test_ok", "ABCD"),
    ],
)
def test_a_path_fits_the_dotted_ids_of_pytest(pattern, fitting):
    tests = {
        "A": "tests.pay.test_card::test_ok",
        "B": "tests.pay.test_card.TestVisa::test_ok",
        "C": "tests.payroll.test_cards::test_ok",
        "D": "tests/pay/test_card.py::test_ok",
    }
    policy = parse_policy(f'[[tests]]\nmatch = "{pattern}"\nnever_quarantine = true')
    assert "".join(k for k, t in tests.items() if policy.for_test(t).never_quarantine) == fitting
