"""Read a test command as text: what it starts, with what arguments, and what comes after."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

_SAME_COMMAND = r"(?:\\\n|[>]&|&>|[^\n;&|])*"
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_NO_COMMAND = re.compile(r"\b(?:fi|done|esac|popd|exit(?: 0)?)\b|[\s;(){}'\"]")


def script_of(command: Sequence[str], folder: Path) -> str:
    """The command, and the text of the shell script or package script that it starts."""
    script = " ".join(
        word if "\n" in word or " " in word else shlex.quote(word) for word in command
    )
    if called := re.search(
        r"\b(?:npm|yarn|pnpm|bun)\s+(?:-\S+\s+)*(?:run\s+)?([\w:.-]+)(.*)", script
    ):
        try:
            scripts = json.loads(file_text(folder / "package.json"))["scripts"]
            name = "test" if called[1] == "t" else called[1]
            after = f" && {scripts[f'post{name}']}" if f"post{name}" in scripts else ""
            script += f"\n{scripts[name]}{called[2]}{after}"
        except (ValueError, KeyError, TypeError):
            pass
    for word in script.split():
        if word.endswith((".sh", ".bash")):
            script += "\n" + re.sub(r"(?m)^\s*#.*", "", file_text(folder / word))
    return re.sub(rf"\b(?:pip3?|npm|go|cargo) install\b{_SAME_COMMAND}", "", script)


def without_shell(command: Sequence[str]) -> list[str]:
    """The words of `sh -c SCRIPT`, if the script is one command that needs nothing of a shell."""
    *shell, script = command
    if not re.fullmatch(r"(?:\S*/)?(?:ba)?sh(?: -[euxo]+| pipefail)* -[eux]*c", " ".join(shell)):
        return list(command)
    if re.search(r"[$`\\]", script) or re.search(
        r"[\n;&|<>(){}*?[~#!'\"]", _QUOTED.sub("", script.strip())
    ):
        return list(command)
    words = shlex.split(script)
    if not words or words[0] in ("exec", "time", "command"):
        return list(command)
    return ["env", *words] if "=" in words[0] else words


def each_call(program: str, script: str) -> list[str]:
    """The arguments that follow each mention of the `program` pattern."""
    return re.findall(rf"{_mention(program)}({_SAME_COMMAND})", script)


def is_followed(program: str, script: str) -> bool:
    """Whether a later command was cut off by its failure, or may have set the exit code."""
    pipeline = rf"{_mention(program)}{_SAME_COMMAND}(?:\|(?!\|){_SAME_COMMAND})*"
    if not (found := re.search(pipeline, script)):
        return False
    rest = script[found.end() :]
    keeps_the_code = "$?" in rest and not rest.startswith("&&")
    return not keeps_the_code and bool(_NO_COMMAND.sub("", rest))


def file_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return ""


def _mention(program: str) -> str:
    return rf"""(?<![^\s/'";&|(])(?:{program})(?:\.(?:exe|cmd|bat|js))?(?![^\s'";&|)])"""
