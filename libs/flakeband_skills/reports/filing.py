"""Reports on disk, filed by commit."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from flakeband.errors import FlakebandError
from flakeband.reports.text import open_text
from flakeband.sidecar.context.checkout import Checkout
from flakeband_skills.reports.junit import as_junit
from flakeband_skills.reports.page import as_page
from flakeband_skills.results import CaseResult, Run

# Real and recorded runs. A mock run is no result.
_RESULTS = "[0-9]*T*-re*.json"


def as_json(run: Run) -> str:
    return msgspec.json.encode(run).decode()


FORMATS: dict[str, tuple[str, Callable[[Run], str]]] = {
    "json": ("json", as_json),
    "junit": ("xml", as_junit),
    "html": ("html", as_page),
}


def file_run(run: Run, folder: Path) -> None:
    home = folder / re.sub(r"[^\w-]", "_", run.commit or "no-commit")[:64]
    new = not folder.exists()
    home.mkdir(parents=True, exist_ok=True)
    if new:
        (folder / ".gitignore").write_text("*\n")
    for suffix, render in FORMATS.values():
        text = render(run)
        for path in home / f"{run.started_at:%Y%m%dT%H%M%S%f}-{run.source}", folder / "latest":
            path.with_suffix(f".{suffix}").write_text(text, encoding="utf-8")


def filed_runs(folder: Path, commit: str = "") -> list[Run]:
    """Oldest first."""
    paths = folder.glob(f"{commit}*/{_RESULTS}")
    return sorted(map(read_run, paths), key=lambda run: run.started_at)


def find_run(name: str, folder: Path) -> Run:
    """A report, a folder of reports, or a git revision: then the newest answer of each case."""
    path = Path(name)
    # In a commit's folder the names sort by time, and "latest" sorts after them all.
    filed = [*path.glob(_RESULTS), *path.glob("latest.json")] if path.is_dir() else [path]
    if filed and max(filed).is_file():
        return read_run(max(filed))
    known = Checkout(Path.cwd()).git("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^0")
    commit = (known or name).strip()
    runs = filed_runs(folder, commit) if re.fullmatch(r"[\w-]{4,}", commit) else []
    if not runs:
        raise FlakebandError(f"{name}: is no report, nor a commit with a report under {folder}")
    runs = [run for run in runs if not run.edited] or runs
    cases = [case for run in runs for case in run.cases]
    answered = [case for case in cases if case.fail_reason != "ENV_ERR"]
    runs[-1].cases = list({case.name: case for case in cases + answered}.values())
    return runs[-1]


def read_run(path: Path) -> Run:
    """A JSON report, or the lines that `skills run --json` wrote."""
    try:
        with open_text(path) as file:
            text = file.read()
        if "cases" in json.JSONDecoder().raw_decode(text.lstrip())[0]:
            return msgspec.json.decode(text, type=Run)
        cases = msgspec.json.Decoder(CaseResult).decode_lines(text)
    except (OSError, ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
        raise FlakebandError(f"{path}: is not a report of `skills run`: {error}") from error
    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return Run(source=cases[0].source, started_at=written, cases=cases)
