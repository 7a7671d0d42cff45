"""Where and on what a job ran: the user's word, else the CI system's, else git's."""

import os
import platform
from functools import cached_property
from pathlib import Path
from typing import Any

from flakeband.events.terms import DEFAULT_PROJECT, project_name
from flakeband.sidecar.context.checkout import Checkout
from flakeband.sidecar.context.ci import detect_ci
from flakeband.sidecar.settings import Settings

_SPELLINGS = {"darwin": "macos", "amd64": "x86_64", "x64": "x86_64", "aarch64": "arm64"}


def default_project() -> str:
    """The project of a command that is given none: the CI's repository, else "default"."""
    return project_name(detect_ci(os.environ).repository or DEFAULT_PROJECT)


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.given = settings.result_fields()
        self.ci = detect_ci(os.environ)
        self.checkout = Checkout(Path.cwd())
        self.project = project_name(settings.project or self.ci.repository or DEFAULT_PROJECT)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """What every result of the job shares. `job_id` is missing where nothing names the job."""
        ci = self.ci
        branch = self.settings.branch or ci.branch or self.checkout.branch
        detected = {
            "project": self.project,
            "job_id": ci.job_id,
            "run_id": ci.run_id,
            "job_url": ci.job_url,
            "commit_sha": self.settings.commit or self._commit(),
            "branch": branch,
            "change_id": ci.change_id,
            "default_branch": self._on_default_branch(branch),
            "env_id": self._environment(),
            "env_tier": "ci_runner" if ci.system else None,
            "env_ambiguous": (ci.legs_share_name and not self.settings.env) or None,
        }
        return {name: value for name, value in detected.items() if value is not None} | self.given

    def look_now(self) -> None:
        """Ask git before the tests run, since they may write to tracked files."""
        _ = self.fields, self.checkout.edited

    def changed_files(self, trunk: str) -> list[str] | None:
        """What the change touches, or None where git cannot tell. `trunk` is the policy's."""
        checkout, fields = self.checkout, self.fields
        if not checkout.commit:
            return None
        trunk = self.ci.trunk or trunk
        base = self.settings.base or self.ci.base
        if base is None and fields.get("default_branch", fields.get("branch") == trunk):
            bases = ["HEAD~1"]
        else:
            bases = [f"origin/{base or trunk}", base or trunk]
            if self.ci.change_id and checkout.knows("HEAD^2"):
                bases.append("HEAD^1")  # a shallow clone of a pull request's merge commit
        changed = checkout.changed_since(bases)
        if changed is None and not checkout.edited:
            return None
        return sorted({*(changed or []), *checkout.edited})

    def _commit(self) -> str | None:
        named, head = self.ci.commit, self.checkout.commit
        if not named:
            # Edited code is not the commit: a pass and a fail on it would prove nothing.
            return head if self.ci.system or not self.checkout.edited else None
        if head is None or head == named:
            return named
        # A job may check out another commit than the one that started it.
        workspace = self.ci.workspace and os.path.realpath(os.path.expanduser(self.ci.workspace))  # noqa: PTH111
        ours = workspace == str(self.checkout.root) or self.checkout.knows(named)
        return head if ours else named

    def _on_default_branch(self, branch: str | None) -> bool | None:
        """None leaves it to the policy, which names the default branch."""
        if self.ci.change_id or self.settings.change_id:
            return False
        if self.ci.on_trunk is False and not self.settings.branch:
            return False
        if branch is None:
            return False if self.checkout.commit else None  # a detached head could be anything
        return branch == self.ci.trunk if self.ci.trunk else None

    def _environment(self) -> str:
        system = self.ci.platform or f"{platform.system()}-{platform.machine()}"
        system = "-".join(_SPELLINGS.get(part, part) for part in system.lower().split("-"))
        return f"{system}/{self.ci.name}" if self.ci.name else system
