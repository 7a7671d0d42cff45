"""`run`, `diagnose` and `stress` on real runners, with flakeband installed apart from them."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from flakeband.failures.signature import signature
from tests.sidecar.stage import answer, flakeband

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """Python 3.9 with pytest, and without flakeband."""
    folder = tmp_path_factory.mktemp("python39")
    installed = Path(__file__).parents[2].glob(".cache/python39/bin/python")
    found = next(installed, None) or shutil.which("python3.9")
    assert found, "these tests need python3.9; .ci/install-programs brings it"
    subprocess.run([found, "-m", "venv", "--without-pip", folder], check=True)
    packages = ["pytest", "pytest-xdist", "pytest-randomly", "python-dateutil", "six", "mock"]
    python = str(folder / "bin/python")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile"]
    subprocess.run([*pip, *packages], check=True)
    return python


def diagnose(test, *command):
    found = answer("diagnose", "--no-server", test, "--", *command)
    assert subprocess.run(found["reproduce"], shell=True).returncode == 1, found
    return found


def test_plain_run_retries_and_deselects_under_xdist_on_python_39(old_python, gateway, here):
    (here / "test_a.py").write_text(
        "import os\n"
        "def test_red(): assert False\n"
        "def test_once(tries=[]):\n"
        "    print('printed'); tries.append(1)\n"
        "    if len(tries) == 1: raise OSError('first time')\n"
    )
    gateway.lists("test_a::test_red", band="red")
    gateway.lists("test_a::test_once", band="yellow")
    gateway.rules('mode = "block"\n[[tests]]\nmatch = "*"\nretryable = true')

    result = flakeband("run", "--", "bash", "-c", f"{old_python} -m pytest -n1")

    assert result.exit_code == 0, result.output
    assert [(a.test_id, a.status) for a in gateway.attempts] == [
        ("test_a::test_once", "fail"),
        ("test_a::test_once", "pass"),
    ]
    how = gateway.jobs[0].failures[0].reproduction
    assert (how.name, how.worker, how.output) == ("test_a.py::test_once", "gw0", None)
    assert how.seeds_by_name.keys() == {"hash", "randomly"}


def test_the_probe_and_junit_give_one_signature_and_subtests_their_parameters(gateway, here):
    (here / "test_a.py").write_text(
        "import pytest\n"
        "@pytest.fixture\n"
        "def db(): raise OSError('no db')\n"
        "def test_setup(db): pass\n"
        "def test_body(): assert [1] == [2]\n"
        "def test_parts(subtests):\n"
        "    with subtests.test(city='Oslo'): assert False\n"
    )
    command = ["--", sys.executable, "-m", "pytest", "--junitxml=r.xml"]
    flakeband("run", *command)
    flakeband("run", "--report", "r.xml", *command)
    parsed = map(json.loads, flakeband("parse", "--json", "r.xml").stdout.splitlines())

    probed, reported = ({f.test_id: f.signature for f in job.failures} for job in gateway.jobs)
    plain = {
        each["test_id"]: signature(each["error_message"], each["stack_trace"]) for each in parsed
    }
    assert probed == reported
    assert plain.keys() == probed.keys()
    assert all(plain[each] == probed[each] for each in plain)
    assert sum("city='Oslo'" in attempt.stack_trace for attempt in gateway.attempts) == 2


def test_one_polluter_among_a_thousand_tests(here, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (here / "test_a.py").write_text(
        "import pytest\nstate = set()\n"
        "@pytest.mark.parametrize('n', range(1000))\n"
        "def test_other(n): state.add(n)\n"
        "def test_it(): assert 137 not in state\n"
    )
    found = diagnose("test_it", sys.executable, "-m", "pytest", "--assert=plain", "test_a.py")
    assert (found["kind"], found["tests"]) == ("polluted", ["test_a::test_other[137]"])
    assert found["commands"] <= 25


@pytest.fixture(scope="module")
def freezegun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("freezegun")
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary=freezegun"]
    subprocess.run([*download, "freezegun==0.3.15"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "freezegun-0.3.15"


@pytest.mark.parametrize(
    "test",
    [
        "tests/test_class_import.py::test_import_after_start",
        "tests/test_datetimes.py::test_min_and_max",
    ],
)
def test_the_polluters_of_freezegun_are_named(old_python, freezegun, monkeypatch, test):
    monkeypatch.chdir(freezegun)
    found = diagnose(test, old_python, "-m", "pytest", "-p", "no:xdist", "--randomly-seed=2")
    [polluter] = found["tests"]
    assert (found["kind"], polluter.partition("::")[0]) == ("polluted", "tests.test_utils")


def test_a_go_subtest_is_diagnosed_and_stressed(here):
    (here / "go.mod").write_text("module shop\ngo 1.21\n")
    (here / "a_test.go").write_text(
        'package shop\nimport "testing"\nvar dirty bool\n'
        "func TestOther(t *testing.T) {}\n"
        "func TestLogin(t *testing.T) { dirty = true }\n"
        "func TestCart(t *testing.T) {\n"
        '  t.Run("should (fail)", func(t *testing.T) { if dirty { t.Error("no") } }) }\n'
    )
    test, command = "TestCart/should (fail)", ["go", "test", "-vet=off", "./..."]
    assert diagnose(test, *command)["tests"] == ["shop::TestLogin"]
    seen = answer("stress", "--no-server", test, "--times=9", "--one-process", "--", *command)
    assert (seen["runs"], seen["failures"]) == (9, 0)
