"""`gate` on a small report, in a git checkout and against a real server, beside `import pytest`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._beside import compare, server
from benchmarks.junit import write_report


def main() -> None:
    with TemporaryDirectory() as folder, server(Path(folder)) as variables:
        write_report(Path(folder, "junit.xml"), 50)
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for step in (["init", "-b", "main"], ["add", "junit.xml"], ["commit", "-m", "Start"]):
            subprocess.run(["git", *identity, *step], cwd=folder, check=True, capture_output=True)
        commands = {
            "import pytest": ([sys.executable, "-c", "import pytest"], 0),
            "flakeband gate": ([sys.executable, "-m", "flakeband", "gate", "junit.xml"], 1),
        }
        compare(commands, 15, 1.5, cwd=folder, env=variables)
