"""JUnit XML, with the faults that users of similar tools have reported."""

import time
from datetime import UTC, datetime

import pytest

from flakeband.errors import FlakebandError
from tools.results import read_results

PASS, FAIL = '<testcase name="a"/>', '<testcase name="a"><failure message="x"/></testcase>'
GO = '<properties><property name="go.version" value="go1.22"/></properties>'
XCODE = (
    '<testcase name="a"><properties><property name="repetition" value="{}"/></properties>'
    "{}</testcase>"
)
GRADLE = (
    'name="" tests="2" skipped="0" failures="1" errors="0" timestamp="2026-03-02T14:05:00" '
    'hostname="h" time="1"'
)


def suite(cases, attributes=""):
    return f"<testsuite {attributes}>{cases}</testsuite>"


def by_pytest(cases):
    return suite(cases.replace('name="a"', 'classname="t" name="a"'), 'name="pytest"')


@pytest.mark.parametrize(
    ("xml", "statuses"),
    [
        (suite('<testcase name="a"><flakyFailure message="x"/></testcase>'), "fail pass"),
        (suite('<testcase name="a"><error/><rerunError/><rerunError/></testcase>'), "fail " * 3),
        (by_pytest(PASS * 2), "fail pass"),
        (by_pytest(PASS * 2 + FAIL), "fail fail fail"),
        (by_pytest('<testcase name="a"><error message="failed on teardown"/></testcase>'), "fail"),
        (
            by_pytest(FAIL + '<testcase name="a"><error message="failed on teardown"/></testcase>'),
            "fail",
        ),
        (suite(GO + FAIL + PASS), "fail pass"),
        (suite(GO + PASS + FAIL), "fail pass"),
        (suite(FAIL + PASS, GRADLE), "fail pass"),
        (suite(XCODE.format("First Run", "<failure/>") + XCODE.format("Retry 1", "")), "fail pass"),
        (suite('<testcase name="a"><failure/><error/></testcase>'), "fail"),
        (suite('<testcase name="a"><skipped/><failure/></testcase>'), "fail"),
        (suite('<testcase name="a" status="notrun"/>'), "skip"),
        (
            suite('<testcase name="a"><skipped message="Required Files Missing"/></testcase>'),
            "fail",
        ),
    ],
)
def test_retries_are_attempts_of_one_run(runs, xml, statuses):
    assert list(runs(xml).values()) == [statuses.split()]


def test_bazels_file_for_each_attempt_makes_one_run(save, tmp_path):
    save(suite(PASS), "target/test.xml")
    for number in (1, 2, 10):
        save(
            suite(FAIL.replace('"x"', f'"{number}"')), f"target/test_attempts/attempt_{number}.xml"
        )
    results = read_results(tmp_path)
    assert [(r.attempt, r.error_message) for r in results] == [
        (1, "1"), (2, "2"), (3, "10"), (4, None),
    ]  # fmt: skip
    assert len({(r.job_id, r.report_digest) for r in results}) == 1


@pytest.mark.parametrize(
    "cases",
    [
        '<testcase classname="A" name="m"><failure/></testcase><testcase classname="B" name="m"/>',
        '<testcase classname="A" name="m" file="x/a.js"><failure/></testcase>'
        '<testcase classname="A" name="m" file="y/a.js"/>',
        '<testcase name="test_add[1-2]"><failure/></testcase><testcase name="test_add[2-3]"/>',
        FAIL + PASS,
        suite(FAIL, 'name="one"') + suite(PASS, 'name="two"'),
    ],
    ids=["two classes", "two files", "parameters", "one title twice", "two suites"],
)
def test_different_tests_are_never_one_tests_retries(runs, cases):
    xml = f'<testsuites name="jest tests">{suite(cases)}</testsuites>'
    assert sorted(runs(xml).values()) == [["fail"], ["pass"]]


@pytest.mark.parametrize(
    "name", ["t[Foo@{}6e576b5]", "t[&lt;Foo object at 0x7f3a1c0{}&gt;]", "t[A$$Lambda/0x00007f{}]"]
)
def test_an_address_in_a_name_does_not_make_a_new_test(runs, name):
    assert runs(suite(f'<testcase name="{name.format(1)}"/>')) == runs(
        suite(f'<testcase name="{name.format(2)}"/>')
    )


def test_an_email_address_in_a_name_is_kept(runs):
    assert list(runs(suite('<testcase name="to ann@abc123.com"/>'))) == ["to ann@abc123.com"]


def test_a_test_keeps_its_id_when_it_moves_between_shards(runs):
    case = '<testcase classname="Cart" name="total"/>'
    assert runs(suite(case, 'name="shard 1"')) == runs(suite(case, 'name="shard 2"'))


@pytest.mark.parametrize(
    ("text", "milliseconds"),
    [
        ("14,029.255", 14_029_255),
        ("14.029,255", 14_029_255),
        ("14\u202f029,255", 14_029_255),
        ("0,160", 160),
        ("1.5E-3", 1.5),
        ("-1", None),
        ("NaN", None),
        ("Infinity", None),
        ("", None),
    ],
)
def test_durations_in_any_locale(read, text, milliseconds):
    [result] = read(suite(f'<testcase name="a" time="{text}"/>'))
    assert result.duration_ms == milliseconds


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_tokyo")
@pytest.mark.parametrize(
    ("text", "hour"),
    [
        ("2026-03-02T14:00:00", 5),
        ("2026-03-02T14:00:00-05:00", 19),
        ("2026-03-02T14:00:00Z", 14),
        ("2026/03/02 14:00:00", 5),
        ("02 Mar 2026 14:00:00 GMT", 14),
    ],
)
def test_a_time_with_no_zone_is_in_the_publishers(read, text, hour):
    [result] = read(suite(PASS, f'timestamp="{text}"'))
    assert result.started_at == datetime(2026, 3, 2, hour, tzinfo=UTC)


def test_an_ambiguous_date_is_named_and_not_guessed(report):
    read = report(suite(PASS, 'timestamp="01/02/2026 10:00"'))
    assert not read.dated
    assert "01/02/2026" in read.notes[0]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("UTF-8", "utf-16"), ("windows-1252", "cp1252")],
)
def test_files_as_windows_saves_them(runs, declared, encoding):
    xml = f'<?xml version="1.0" encoding="{declared}"?>\r\n' + suite('<testcase name="café"/>')
    assert runs(xml.encode(encoding)) == {"café": ["pass"]}


def test_colour_codes_and_stray_bytes_in_failure_text_are_no_error(read):
    text = b'<testcase name="a"><failure>\x1b[31mred&#27;[0m \xff\x00</failure></testcase>'
    assert read(b"<testsuite>" + text + b"</testsuite>")[0].stack_trace == "red \ufffd"


def test_a_tests_properties_win_over_its_suites(read):
    def given(**values):
        entries = "".join(f'<property name="{n}" value="{v}"/>' for n, v in values.items())
        return f"<properties>{entries}</properties>"

    own = given(hardware_id="b2", clock_offset_ms="12,5", fail_reason="sync-err")
    cases = f'{PASS}<testcase name="b">{own}<failure/></testcase>'
    first, second = read(suite(given(hardware_id="b1", flakeband_tier="Target_HW") + cases))
    assert (first.hardware_id, first.env_tier) == ("b1", "target_hw")
    assert (second.hardware_id, second.clock_offset_ms) == ("b2", 12.5)
    assert (second.env_tier, second.fail_reason) == ("target_hw", "SYNC_ERR")
    with pytest.raises(FlakebandError, match=r"property env_tier: 'moon' is not one of"):
        read(suite(given(env_tier="moon") + PASS))


@pytest.mark.parametrize(
    "xml",
    [
        by_pytest('<testcase name="a"><error message="collection failure"/></testcase>'),
        by_pytest('<testcase time="0"/>'),
        suite('<error message="no database"/>' + PASS),
        suite("", 'errors="1"'),
        suite(GO + '<testcase name="TestMain"><failure>x [build failed]</failure></testcase>'),
    ],
)
def test_a_failure_of_the_run_itself_is_a_fault(report, xml):
    assert report(xml).faults
