"""5,000 trivial tests with the plugin publishing to a real server, beside pytest without it."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._beside import compare, server


def main() -> None:
    with TemporaryDirectory() as folder, server(Path(folder)) as variables:
        for module in range(50):
            tests = "".join(f"def test_{n}():\n    pass\n" for n in range(100))
            Path(folder, f"test_{module}.py").write_text(tests)
        # No other plugin is loaded, since each would slow the baseline.
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        pytest = [sys.executable, "-m", "pytest", "-q"]
        commands = {
            "pytest": (pytest, 0),
            "pytest --flakeband": ([*pytest, "-p", "flakeband", "--flakeband"], 0),
        }
        compare(commands, 9, 1.1, cwd=folder, env=variables)
