import socket
import subprocess

import pytest

from flakeband_services.demo.builds import FLAKEBAND

pytestmark = pytest.mark.slow


@pytest.mark.tools
def test_the_demo_excuses_the_flake_blocks_both_faults_and_leaves_nothing(tmp_path, monkeypatch):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    # As in a CI job of a team that uses flakeband.
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    monkeypatch.setenv("FLAKEBAND_REQUIRE_TOKENS", "1")

    done = subprocess.run([*FLAKEBAND, "demo", "--exit"], cwd=tmp_path, capture_output=True)

    said = done.stdout.decode()
    assert done.returncode == 0, done.stderr.decode()
    lines = map(str.split, said.splitlines())
    assert [words for words in lines if words[:1] in (["excused"], ["BLOCKS"])] == [
        ["excused", "test_shop::test_checkout"],
        ["excused", "test_shop::test_checkout"],
        ["BLOCKS", "test_shop::test_discount"],
        ["BLOCKS", "test_shop::test_checkout"],
    ]
    assert list(tmp_path.rglob("*")) == [temporary]


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = subprocess.run([*FLAKEBAND, "demo", "--port", port], capture_output=True, text=True)
    assert (done.returncode, f"port {port}" in done.stderr) == (2, True)
