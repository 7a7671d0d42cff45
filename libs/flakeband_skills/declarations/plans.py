"""Skills and cases as the runner takes them: checked, and with every short form spelt out."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from flakeband_skills.declarations.shapes import Canned, Case, Expected, SkillFile

Hook = Callable[..., Any]


class Step(Struct):
    role: str
    content: str
    # One for each set of expectations. With none, and a scripted answer next, no model is asked.
    expected: list[Expected]
    answered: bool


class Plan(Struct, kw_only=True):
    case: Case
    path: Path
    # One conversation for each phrasing.
    scripts: list[list[Step]]
    canned: list[Canned]
    pre_hook: Hook | None
    post_hook: Hook | None


class Skill(Struct, kw_only=True):
    file: SkillFile
    folder: Path
    # In the form that is sent.
    tools: list[dict[str, Any]]
    plans: list[Plan] = []
    # Its prompt and hook files, which may lie outside its folder.
    needs: list[Path] = []

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def data_version(self) -> str:
        return digest([self.file.system_prompt, self.tools])[:12]

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """The JSON Schema of each tool."""
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in self.tools}


def digest(value: Any) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
