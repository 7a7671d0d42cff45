"""The harness as it is installed, with the files that are not Python."""

import os
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.skills.stage import ROOT


@pytest.mark.tools
def test_init_and_the_page_work_from_a_wheel(here):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT], check=True)
    with ZipFile(next(here.glob("*.whl"))) as wheel:
        wheel.extractall("site")

    def python(*arguments):
        variables = os.environ | {"PYTHONPATH": str(here / "site")}
        return subprocess.check_output([sys.executable, *arguments], env=variables, text=True)

    assert python("-c", "import flakeband_skills as s; print(s.__file__)").startswith(str(here))
    python("-m", "flakeband", "skills", "init")
    assert "2 passed" in python("-m", "flakeband", "skills", "run")
    assert "weather::no_city" in (here / ".flakeband/skills/latest.html").read_text("utf-8")
