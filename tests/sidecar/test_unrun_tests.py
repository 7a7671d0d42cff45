"""Hooks and tests that never ran, as each runner's report shows them."""

import pytest

from flakeband.events import UsualRun
from tests.sidecar.stage import FLAKE, answer, flakeband

FAILURE = f'<failure message="{FLAKE}">{FLAKE}</failure>'
VITEST = (
    '<testsuites name="vitest tests" failures="1">'
    '<testsuite name="a.js">{}</testsuite>{}</testsuites>'
)
PLAYWRIGHT = (
    '<testsuites failures="1"><testsuite name="{}" timestamp="" hostname="{}" tests="" '
    'failures="" skipped="" time="" errors="">{}</testsuite></testsuites>'
)
MAVEN = '<testsuite xsi:noNamespaceSchemaLocation="surefire.xsd">{}</testsuite>'
PLAIN = "<testsuite>{}</testsuite>"
MEANT = '<properties><property name="skip" value=""/></properties><skipped/>'


def case(name, inside="", time="0.01", group="a.js"):
    return f"<testcase classname='{group}' name='{name}' time='{time}'>{inside}</testcase>"


@pytest.fixture
def gate(here, gateway):
    """Gates a report whose every failure is on the list."""

    def gate(report, *options):
        (here / "a.xml").write_text(report)
        for decision in answer("gate", "a.xml")["decisions"]["blocking"]:
            gateway.lists(decision["test_id"], signatures=[decision["signature"]])
        return answer("gate", "a.xml", *options)

    return gate


@pytest.mark.parametrize(
    "report",
    [
        PLAIN.format(case('cart "before all" hook for "adds"', FAILURE)),
        PLAIN.format(case('"after each" hook: log out for "adds"', FAILURE)),
        PLAIN.format(case("initializationError", FAILURE, group="shop.CartTest")),
        PLAIN.format(case("setUpClass (shop.Cart)", FAILURE, group="")),
        MAVEN.format(case("", FAILURE, group="shop.CartTest")),
        VITEST.format(case("shop > cart > adds", "<skipped/>") + case("cart", FAILURE), ""),
        VITEST.format(case("adds", "<skipped/>") + case("a.js", FAILURE), ""),
        PLAYWRIGHT.format("auth.setup.js", "login", case("log in", FAILURE)),
        PLAYWRIGHT.format("auth.js", "setup db", case("log in", FAILURE)),
    ],
)
def test_a_failed_hook_is_never_excused_whatever_the_user_says(gate, report):
    summary = gate(report, "--assume-complete")
    assert (summary["exit_code"], summary["excused"]) == (1, [])
    assert [decision["rule"] for decision in summary["decisions"]["blocking"]] == ["hook"]


@pytest.mark.parametrize(
    "report",
    [
        VITEST.format(case("flake", FAILURE) + case("next", time="0"), ""),
        VITEST.format(case("flake", FAILURE), '<testsuite name="b.js" tests="0"/>'),
        PLAYWRIGHT.format("a.js", "web", case("flake", FAILURE) + case("next", "<skipped/>")),
    ],
)
def test_a_test_that_never_ran_keeps_the_job_red(gate, report):
    [obstacle] = gate(report)["obstacles"]
    assert "never ran after a failure" in obstacle
    assert '"pass"' not in flakeband("parse", "--json", "a.xml").stdout
    assert answer("gate", "a.xml", "--assume-complete")["exit_code"] == 0


@pytest.mark.parametrize(
    "report",
    [
        PLAIN.format(case("runs the before all hook", FAILURE)),
        PLAIN.format(case("test_setUpClass", FAILURE)),
        VITEST.format(case("cart > adds") + case("car", FAILURE) + case("x", "<skipped/>", 0), ""),
        PLAYWRIGHT.format("setup.spec.js", "web", case("flake", FAILURE) + case("next", MEANT)),
    ],
)
def test_a_flake_that_only_resembles_those_is_excused(gate, report):
    summary = gate(report)
    assert (summary["exit_code"], len(summary["excused"])) == (0, 1)


def test_history_lines_keep_the_news_that_a_report_was_cut_short(gate, here, gateway):
    gate(VITEST.format(case("flake", FAILURE) + case("next", time="0"), ""))
    (here / "lines.jsonl").write_text(flakeband("parse", "--json", "a.xml").stdout)
    assert "tests were left out" in answer("gate", "lines.jsonl")["obstacles"][0]
    flakeband("publish", "lines.jsonl")
    assert gateway.jobs[0].complete is False


def test_the_cached_list_knows_the_usual_run_too(gate, gateway):
    gateway.listing.usual_runs = [UsualRun(env_id="linux", fewest_runs=9, skipped_tests=b"")]
    gate(PLAIN.format(case("flake", FAILURE) + case("next", "<skipped/>")))
    gateway.refusal = 503
    summary = answer("gate", "a.xml", "--env", "linux")
    assert (summary["list"], summary["exit_code"], len(summary["obstacles"])) == ("cache", 1, 2)


def test_a_job_that_needs_no_excuse_is_not_compared(gate, gateway):
    gateway.listing.usual_runs = [UsualRun(env_id="linux", fewest_runs=9)]
    assert gate(PLAIN.format(case("sound")), "--env", "linux")["exit_code"] == 0
