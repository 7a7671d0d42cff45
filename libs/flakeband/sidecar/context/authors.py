"""Who wrote a file, and who last changed it, as far as the clone's history reaches.

A shallow clone gives every older line to its oldest commit, so that commit counts for nobody.
"""

import re
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from flakeband.sidecar.context.checkout import Checkout

_BUDGET_SECONDS = 5.0
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+ (\d+)\n(?:author .*\nauthor-mail <(.*)>)?", re.M)
_NOBODY = re.compile(r"^$|\[bot\]|^not\.committed\.yet$")
_MAX_ADDRESS = 100


class Authors:
    """All its questions to git share a few seconds. After those, it knows nobody."""

    def __init__(self, checkout: Checkout, clock: Callable[[], float] = time.monotonic) -> None:
        self._checkout, self._clock = checkout, clock
        self._seconds_left = _BUDGET_SECONDS
        self._answers: dict[tuple[str, ...], str] = {}

    def main_author(self, file: str) -> str | None:
        """Who wrote most of its lines, unless more of them are older than the clone."""
        addresses: dict[str, str] = {}
        lines: Counter[str | None] = Counter()
        blame = self._ask("blame", "--incremental", "--no-textconv", "-w", "HEAD", "--", file)
        for commit, count, address in _BLAMED.findall(blame):
            address = addresses.setdefault(commit, address)
            if commit in self._cut_off:
                lines[None] += int(count)
            elif not _NOBODY.search(address):
                lines[address[:_MAX_ADDRESS]] += int(count)
        return lines.most_common(1)[0][0] if lines else None

    def last_committers(self, files: list[str]) -> list[str]:
        """The author of each file's last change, the newest change first."""
        changes = []
        for file in files:
            options = "-1", "--no-merges", "--no-show-signature", "--format=%H %ct %aE"
            commit, _, rest = self._ask("log", *options, "--", file).strip().partition(" ")
            at, _, address = rest.partition(" ")
            if commit not in self._cut_off and not _NOBODY.search(address):
                changes.append((int(at), address[:_MAX_ADDRESS]))
        changes.sort(key=lambda change: -change[0])
        return list(dict.fromkeys(address for _, address in changes))

    def of_change(self, head: str, bases: list[str]) -> list[str]:
        """Who wrote the commits that the first known base lacks, the newest first.

        Where the clone has none of the bases, the head's own author is all that it can tell.
        """
        verify = "rev-parse", "--verify", "--quiet", "--end-of-options"
        known = (self._ask(*verify, f"{base}^{{commit}}").strip() for base in bases)
        base = next(filter(None, known), None)
        options = ("-50", "--no-merges") if base else ("-1",)
        commits = f"{base}..{head}" if base else head
        log = "log", *options, "--no-show-signature", "--format=%aE", "--end-of-options"
        addresses = self._ask(*log, commits, "--").splitlines()
        return list(dict.fromkeys(a[:_MAX_ADDRESS] for a in addresses if not _NOBODY.search(a)))

    @cached_property
    def _cut_off(self) -> set[str]:
        name = self._checkout.git("rev-parse", "--git-path", "shallow") or ".git/shallow"
        try:
            return set((self._checkout.root / name.strip()).read_text().split())
        except OSError:
            return set()

    def _ask(self, *arguments: str) -> str:
        if arguments not in self._answers and self._seconds_left > 0:
            start = self._clock()
            answer = self._checkout.git(*arguments, seconds=self._seconds_left)
            self._answers[arguments] = answer or ""
            self._seconds_left -= self._clock() - start
        return self._answers.get(arguments, "")
