"""Run the benchmarks named on the command line, or all of them."""

import pkgutil
import subprocess
import sys
from pathlib import Path

known = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_"]
chosen = sys.argv[1:] or known
if unknown := set(chosen) - set(known):
    sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
for name in chosen:
    print(f"\n== {name}", flush=True)
    # A process each, so that one benchmark's memory does not count in the next.
    program = f"from benchmarks.{name} import main; main()"
    subprocess.run([sys.executable, "-c", program], check=True)
