"""Where and on what a job ran: the user's word, else the CI system's, else git's."""

import os
import platform
from collections.abc import Iterator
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
        self._runs_here = False

    @cached_property
    def fields(self) -> dict[str, Any]:
        """What every result of the job shares. `job_id` is missing where nothing names the job."""
        ci = self.ci
        uncommitted = not (ci.unattended or self.settings.commit) and bool(self.checkout.edited)
        detected = {
            "project": self.project,
            "job_id": ci.job_id,
            "run_id": ci.run_id,
            "job_url": ci.job_url,
            "commit_sha": None if uncommitted else self.settings.commit or self._commit(),
            "uncommitted": uncommitted or None,
            "branch": self.branch,
            "change_id": ci.change_id,
            "default_branch": False if uncommitted or self._unpushed() else self.on_default_branch,
            "env_id": self._environment(),
            "env_tier": "ci_runner" if ci.system else None,
            "env_ambiguous": (ci.legs_share_name and not self.settings.env) or None,
        }
        return {name: value for name, value in detected.items() if value is not None} | self.given

    def look_now(self) -> None:
        """The tests are about to run here. Ask git first, since they may write to tracked files."""
        self._runs_here = True
        _ = self.fields, self.checkout.edited

    def warnings(self) -> Iterator[str]:
        if self.checkout.error:
            yield f"git cannot read the repository: {self.checkout.error}"
        if self.fields.get("uncommitted"):
            yield (
                f"{self.checkout.edited[0]} has uncommitted edits, so these results are no "
                "evidence of flakiness; if a build step wrote them, give --commit"
            )

    @property
    def elsewhere(self) -> bool:
        """Whether the reports are of a change that is not the one checked out."""
        ci, checkout = self.ci, self.checkout
        if self._runs_here or not ci.starts_from or (ci.commit and checkout.commit == ci.commit):
            return False
        on_trunk = checkout.branch is not None and checkout.branch == (ci.base or ci.trunk)
        return on_trunk or checkout.commit == ci.starts_from

    @property
    def branch(self) -> str | None:
        if self.settings.branch or self.elsewhere:
            return self.settings.branch or self.ci.branch
        if not self.ci.change_id and self._left_the_branch():
            return self.checkout.branch or self.ci.branch
        return self.ci.branch or self.checkout.branch

    @property
    def on_default_branch(self) -> bool | None:
        """None leaves it to the policy, which names the default branch."""
        ci, checkout = self.ci, self.checkout
        if ci.change_id or self.settings.change_id:
            return False
        if not self.settings.branch and (ci.on_trunk is False or self._left_the_branch()):
            return False
        if self.branch is None:
            # A detached head could be anything, and so could what git cannot read.
            return False if checkout.commit or checkout.error else None
        return self.branch == ci.trunk if ci.trunk else None

    def _commit(self) -> str | None:
        named, head = self.ci.commit, self.checkout.commit
        if head is None or head == named or self.elsewhere:
            return named
        if not named or head == self.ci.starts_from:
            return head
        # A job may check out another commit than the one that started it.
        workspace = self.ci.workspace and os.path.realpath(os.path.expanduser(self.ci.workspace))  # noqa: PTH111
        ours = workspace == str(self.checkout.root) or self.checkout.knows(named)
        return head if ours else named

    def _left_the_branch(self) -> bool:
        """A job that starts on the default branch may check out anything, such as a change."""
        ci = self.ci
        return bool(ci.commit) and self.checkout.branch != ci.branch and self._commit() != ci.commit

    def _unpushed(self) -> bool:
        """A commit on someone's own copy of the default branch is not on the default branch yet."""
        vouched_for = self.ci.system or self.settings.commit or self.settings.branch
        return not vouched_for and self.checkout.unpushed

    def _environment(self) -> str:
        system = self.ci.platform or f"{platform.system()}-{platform.machine()}"
        system = "-".join(_SPELLINGS.get(part, part) for part in system.lower().split("-"))
        return f"{system}/{self.ci.name}" if self.ci.name else system
