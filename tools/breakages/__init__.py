"""Failures with known labels, made by really running small programs that are broken on purpose.

A language's programs stand in one folder and run as two jobs. In the first, only every other
program exists, and is sound. In the second they all exist, are broken, and get one retry.
"""

import socket
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from string import Template
from typing import Any, NamedTuple

from msgspec.structs import replace

from flakeband.events import Cluster, Job, QuarantineList, Result
from flakeband.job_events import job_events
from flakeband.policy import Policy
from flakeband.reports.finding import find
from flakeband.reports.reading import read_report, results_of
from flakeband.triage import register
from flakeband.triage.labels import by_rules
from flakeband.triage.model import Example

LANGUAGES = ("python", "javascript", "go")
# Names are dealt out by chance, so that none gives a label away.
NOUNS = """basket invoice ledger parcel coupon refund rating seller buyer catalog price quota ticket
voucher wallet review route depot pallet tariff bundle rebate budget permit ration roster receipt
shelf supply tender venue""".split()  # noqa: SIM905
VERBS = """load apply merge split rank quote settle weigh count match sort book list plan fold
mark""".split()  # noqa: SIM905


class Program(NamedTuple):
    """`noun` is in the id of each of its tests, and of no other program's."""

    breakage: str
    noun: str
    label: str


class Trial(NamedTuple):
    language: str
    programs: list[Program]
    # The sound job and the broken one, and the results of the broken one.
    jobs: list[Job]
    results: list[Result]

    def program_of(self, test_id: str) -> Program:
        return next(program for program in self.programs if program.noun in test_id.lower())

    def examples(self) -> dict[Program, Example]:
        """For each program, the cause that triage finds for it after the sound job."""
        found = {}
        sound, broken = self.jobs
        for program in self.programs:
            own = [f for f in broken.failures if self.program_of(f.test_id) == program]
            texts = {r.test_id: r for r in self.results if r.status == "fail"}
            for failure in own:
                text = texts[failure.test_id]
                failure.error_message, failure.stack_trace = text.error_message, text.stack_trace
            state = None
            for job in sound, replace(broken, failures=own):
                state, events = register.step(state, job, lambda *_: Policy(), lambda _: by_rules)
            cause = next(event for event in events if isinstance(event, Cluster))
            found[program] = Example(
                labels=[program.label],
                error_message=cause.error_message,
                stack_trace=cause.stack_trace,
                facts=cause.facts,
            )
        return found


def run_trial(language: str, folder: Path) -> Trial:
    spec = tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text())
    nouns = Random(language).sample(NOUNS, len(NOUNS))
    programs = [
        Program(name, noun, _label(breakage["label"], older=index % 2 == 0))
        for index, ((name, breakage), noun) in enumerate(
            zip(spec["breakages"].items(), nouns, strict=False)
        )
    ]
    sound = list(_run(spec, programs[::2], folder / "sound", attempt=0))
    broken = [r for n in (1, 2) for r in _run(spec, programs, folder / f"broken-{n}", attempt=n)]
    listing = QuarantineList(project=language)
    return Trial(language, programs, [job_events(r, listing)[1] for r in (sound, broken)], broken)


def _label(kind: str, older: bool) -> str:
    if kind != "defect":
        return kind
    return "REGRESSION" if older else "NEW_BUG"


def _run(
    spec: dict[str, Any], programs: list[Program], folder: Path, attempt: int
) -> Iterator[Result]:
    """Attempt 0 is the sound version."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        for program in programs:
            _write(spec, program, folder, attempt, closed.getsockname()[1])
        command = [Template(word).substitute(python=sys.executable) for word in spec["command"]]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    report = folder / spec.get("report", "report.json")
    if "report" not in spec:
        report.write_bytes(done.stdout)
    reports = [read_report(source, folder) for source in find([report]).sources]
    for result in results_of(reports, job_id="broken" if attempt else "sound", branch="main"):
        result.attempt, result.report_digest = attempt or 1, None
        yield result


def _write(spec: dict[str, Any], program: Program, folder: Path, attempt: int, port: int) -> None:
    verb, first, second, third = Random(program.noun).sample(VERBS, 4)
    words = {"noun": program.noun, "Noun": program.noun.title(), "verb": verb, "first": first}
    words |= {"second": second, "third": third, "closed_port": port, "retried": int(attempt == 2)}
    slots = {"product": "", "setup": "", "test": ""}
    if attempt:
        breakage = spec["breakages"][program.breakage]
        slots[breakage["in"]] = Template(breakage["code"]).substitute(words)
    for name, text in spec["files"].items():
        path = folder / Template(name).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(words | slots))
