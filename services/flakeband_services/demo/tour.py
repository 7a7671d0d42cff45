"""The demo, step by step, and what it says."""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from rich.console import Console
from rich.text import Text

from flakeband.errors import FlakebandError
from flakeband.links import page_link
from flakeband_services.demo import builds, month
from flakeband_services.demo.builds import FLAKY_TEST, LESSONS, SCENES, Workshop
from flakeband_services.demo.server import Server, serving

# All else is left out: the demo must not take a CI job's context, nor reach a team's server.
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPATH", "LD_LIBRARY_PATH")

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def tour(port: int | None, then_exit: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["no_proxy"] = "127.0.0.1"
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    with TemporaryDirectory(prefix="flakeband-demo-") as temporary:
        folder = Path(temporary)
        environment |= {"FLAKEBAND_STATE_DIR": str(folder / "state"), "PYTHONUTF8": "1"}
        (folder / "shop").mkdir()
        _rerun(Workshop(folder / "shop", environment))
        _heading("2/5  Starting a server, with a simulated month of CI and bench history")
        with serving(folder / "data", port, environment) as server:
            loaded = server.settle(month.PROJECT)
            console.print(
                f"     {server.url} holds {loaded.attempts:,} simulated attempts of "
                f"{loaded.tests} tests in {loaded.jobs} jobs."
            )
            workshop = Workshop(folder / "shop", environment | {"FLAKEBAND_URL": server.url})
            _teach(workshop, server)
            _gate(workshop, server)
            _point(server, folder / "data", then_exit)
            if not then_exit:
                with suppress(KeyboardInterrupt):
                    server.wait()


def _rerun(workshop: Workshop) -> None:
    _heading("1/5  With no server and no history: flakeband run --rerun --no-server -- pytest")
    code, summary = workshop.first_build()
    _expect(code == 0, summary)
    console.print(indent(summary, "     "))


def _teach(workshop: Workshop, server: Server) -> None:
    _heading(f"3/5  Really running a small pytest suite {len(LESSONS)} times, with one retry")
    for number, build in enumerate(LESSONS, 1):
        code, summary = workshop.build(build)
        _expect(code == 0, summary)
        counts = summary.splitlines()[0].rpartition(": ")[2]
        console.print(f"     build {number:>2}: {counts}", style="yellow" if build.timeouts else "")
    server.settle(builds.PROJECT)
    _heading(f"4/5  What flakeband made of that: flakeband show {FLAKY_TEST}")
    code, explanation = workshop.flakeband("show", FLAKY_TEST)
    _expect(code == 0, explanation)
    console.print(indent(explanation.strip(), "     "))


def _gate(workshop: Workshop, server: Server) -> None:
    _heading("5/5  Three builds fail. Which may merge?")
    for scene in SCENES:
        code, summary = workshop.build(scene.build)
        _expect((code == 0) == scene.merges, summary)
        headline, _, rest = summary.partition("\n")
        console.print(f"\n  {scene.title}")
        console.print(f"     {headline}", style="bold red" if code else "bold green")
        console.print(indent(rest, "     "))
        server.settle(builds.PROJECT)


def _point(server: Server, data: Path, then_exit: bool) -> None:
    _heading("A flake did not block a merge, and both real failures did.")
    if then_exit:
        console.print("Run `flakeband demo` without --exit to look at all this on the web page.")
        return
    program = "flakeband" if shutil.which("flakeband") else sys.argv[0]
    places = {
        "The simulated month": page_link(server.url, month.PROJECT),
        "The suite that ran": page_link(server.url, builds.PROJECT),
        "In another terminal": f"{program} top --url {server.url} --project {month.PROJECT}",
        "Or in SQL": f'{program} sql --data {data} "SELECT count() FROM attempts"',
    }
    for name, place in places.items():
        console.print(Text.assemble(f"  {name:<21}", (place, "cyan")))
    console.print("\nCtrl-C stops the server and removes its data.")


def _heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")


def _expect(held: bool, said: str) -> None:
    if not held:
        raise FlakebandError(f"this step of the demo did not go as it should:\n{said}")
