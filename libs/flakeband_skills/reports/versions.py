"""Two versions of a prompt and its tools, and the lines in which they differ."""

import json
from collections.abc import Callable, Iterator
from difflib import unified_diff
from pathlib import Path
from tempfile import TemporaryDirectory

from flakeband.errors import FlakebandError
from flakeband.sidecar.context.checkout import Checkout
from flakeband.sidecar.gate.summary import inert
from flakeband_skills.declarations.skills import read_skill, skill_files
from flakeband_skills.reports.filing import filed_runs, read_run
from flakeband_skills.results import Snapshot
from flakeband_skills.runner.verdicts import snapshot_of

Version = dict[str, Snapshot]


def find_version(name: str, skills: Path, reports: Path) -> Version:
    """By skill. The name is a folder of skills, a report, a git revision or a prompt's hash."""
    if Path(name).is_dir():
        return _in_folder(Path(name))
    if Path(name).is_file():
        return {case.skill: case.snapshot for case in read_run(Path(name)).cases}
    if (checkout := Checkout(skills.resolve())).knows(name):
        return _at_revision(checkout, name)
    cases = [case for run in filed_runs(reports) for case in run.cases if len(name) >= 4]
    if found := {c.skill: c.snapshot for c in cases if c.snapshot.data_version.startswith(name)}:
        return found
    raise FlakebandError(f"{name}: is no folder, report or revision, nor a prompt under {reports}")


def diff_lines(base: Version, candidate: Version) -> Iterator[str]:
    for skill in base | candidate:
        old, new = base.get(skill), candidate.get(skill)
        names = [f"{skill} {one.data_version if one else '(absent)'}" for one in (old, new)]
        for line in unified_diff(_lines(old), _lines(new), names[0], names[1], lineterm=""):
            # A bar, since a CI system obeys some lines that begin with spaces.
            yield inert(f"|{line[1:]}" if line.startswith(" ") else line, 100_000)


def _lines(snapshot: Snapshot | None) -> list[str]:
    if snapshot is None:
        return []
    tools = json.dumps([tool["function"] for tool in snapshot.tools], indent=1, ensure_ascii=False)
    settings = f"model: {snapshot.model}\ntemperature: {snapshot.temperature}"
    return f"{settings}\nsystem_prompt:\n{snapshot.system_prompt}\ntools: {tools}".splitlines()


def _in_folder(folder: Path, fetch: Callable[[Path], None] | None = None) -> Version:
    skills = [read_skill(path, fetch) for path in skill_files(folder)]
    return {skill.name: snapshot_of(skill) for skill in skills}


def _at_revision(checkout: Checkout, revision: str) -> Version:
    inside = checkout.folder.relative_to(checkout.root)
    listed = checkout.git("ls-tree", "-rz", "--name-only", revision, "--", str(inside)) or ""
    files = [file for file in listed.split("\0") if Path(file).stem.lower() == "skill"]
    with TemporaryDirectory() as folder:
        root = Path(folder).resolve()

        def fetch(path: Path) -> None:
            if (path := path.resolve()).is_relative_to(root):
                text = checkout.git("show", f"{revision}:{path.relative_to(root).as_posix()}")
                path.parent.mkdir(parents=True, exist_ok=True)
                if text is not None:
                    path.write_bytes(text.encode())

        for file in files:
            fetch(root / file)
        return _in_folder(root / inside, fetch) if files else {}
