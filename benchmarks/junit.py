"""Reading a JUnit file of 100,000 cases, beside junitparser on lxml."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CASES = 100_000
ROUNDS = 5
MEASURE = """
import resource, sys, time
{imports}
start = time.process_time()
{work}
assert len(rows) == {cases}, len(rows)
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
# Each ends up holding every case's name, duration and outcome.
READERS = {
    "junitparser": (
        "import lxml, junitparser",
        "rows = [(c.classname, c.name, c.time, [(r.message, r.text) for r in c.result])"
        " for s in junitparser.JUnitXml.fromfile(sys.argv[1]) for c in s]",
    ),
    "flakeband": (
        "from tools.results import read_results",
        "rows = read_results(sys.argv[1])",
    ),
}


def write_report(path: Path, cases: int) -> None:
    stack = "\n".join(f"\tat com.shop.Orders.step{n}(Orders.java:{n})" for n in range(20))
    with path.open("w") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n')
        for first in range(0, cases, 100):
            group = f"com.shop.orders.Orders{first}Test"
            file.write(f'<testsuite name="{group}" timestamp="2026-03-02T14:05:00Z">\n')
            for n in range(first, min(first + 100, cases)):
                file.write(f'  <testcase classname="{group}" name="total{n}" time="0.{n % 997}"')
                failure = f'><failure message="expected {n}">{stack}</failure></testcase>\n'
                file.write(failure if n % 50 == 0 else "/>\n")
            file.write("</testsuite>\n")
        file.write("</testsuites>\n")


def measure(reader: str, path: Path) -> tuple[float, float]:
    imports, work = READERS[reader]
    program = MEASURE.format(imports=imports, work=work, cases=CASES)
    seconds, peak = subprocess.check_output([sys.executable, "-c", program, path]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "junit.xml")
        write_report(path, CASES)
        rounds = [{name: measure(name, path) for name in READERS} for _ in range(ROUNDS)]
    best = {name: min(each[name] for each in rounds) for name in READERS}
    for name, (seconds, megabytes) in best.items():
        print(f"{name:<12} {seconds:.2f} s of CPU, {megabytes:.0f} MB at peak")
    ours, theirs = best["flakeband"], best["junitparser"]
    print(f"time {ours[0] / theirs[0]:.2f}× (bar 1), memory {ours[1] / theirs[1]:.2f}× (bar 0.5)")
