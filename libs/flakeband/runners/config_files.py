"""Find the config files that a runner read, and gather its options from them as text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from flakeband.runners.base import Runner
from flakeband.runners.command_text import each_call, file_text
from flakeband.runners.invocation import Options

_WORD = r"""["']?([^\s"';&|)]+)"""
# A flag of one letter may have its value right after it, as in `-cci/pytest.ini`.
_JOINT = r"(?:=|\s+|(?<=\s-[a-z])(?=\S*\.\w))"
_COMMENT = r"(?m)^[ \t]*(?:(?://|#).*|/\*[\s\S]*?\*/)|<!--[\s\S]*?-->"
# How one config file takes in another that stands near it.
_INCLUDED = r"""\b(?:require|import|from|extends|preset)\b["']?[\s(:]*["'](\.[^"'\n]+)["']"""
_SCRIPT_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".json", "/index.js")
_MOST_FILES = 50


def options_of(runner: Runner, script: str, folder: Path) -> Options:
    calls = each_call(runner.program, script)
    options = Options(
        arguments=" ".join(calls) if calls else None,
        variable=os.environ.get(runner.option_variable, ""),
    )
    entered = [folder / name for name in re.findall(rf"\b(?:cd|pushd)\s+{_WORD}", script)]
    folders = [folder, *filter(os.path.isdir, entered)]
    every_glob = f"{runner.config_files} {runner.default_config_files}"
    named = [_named_in(f" {call} {options.variable}", runner) for call in calls or [""]]
    globs = runner.config_files if all(named) else every_glob
    files = [file for start in folders for file in _nearest(start, globs)]
    for name in (name for names in named for name in names):
        paths = [start / name for start in folders if os.path.exists(start / name)]  # noqa: PTH110
        options.unread += [] if paths else [name]
        for path in paths:
            files += _matching(path, every_glob) if path.is_dir() else [path]
    while files and len(options.files) < _MOST_FILES:
        file = files.pop(0)
        if (name := os.path.relpath(file, folder)) not in options.files:
            text = runner.own_part(file.name, re.sub(_COMMENT, "", file_text(file)))
            options.files[name] = text
            files += _included(file, text)
    return options


def _named_in(arguments: str, runner: Runner) -> list[str]:
    """Options that stand in the flag itself, as JSON or as `key=value`, name no file."""
    if not runner.config_flag:
        return []
    values = re.findall(rf"""(?<![^\s"'])(?:{runner.config_flag}){_JOINT}{_WORD}""", arguments)
    return [os.path.expandvars(v) for v in values if not v.startswith("{") and "=" not in v]


def _nearest(start: Path, globs: str) -> list[Path]:
    """Runners look upwards for their config, though not beyond the repository."""
    lineage = [start, *start.absolute().parents]
    top = next((n for n, folder in enumerate(lineage) if (folder / ".git").exists()), 0)
    return next(filter(None, (_matching(folder, globs) for folder in lineage[: top + 1])), [])


def _matching(folder: Path, globs: str) -> list[Path]:
    return [file for glob in globs.split() for file in sorted(folder.glob(glob))]


def _included(file: Path, text: str) -> Iterator[Path]:
    for name in re.findall(_INCLUDED, text):
        candidates = (file.parent / f"{name}{ending}" for ending in _SCRIPT_ENDINGS)
        if found := next(filter(os.path.isfile, candidates), None):
            yield found
