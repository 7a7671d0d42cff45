"""When evidence is enough: to excuse a signature, and to quarantine a test."""

from collections.abc import Sequence
from typing import NamedTuple

from flakeband.events import Evidence
from flakeband.events.terms import DAY
from flakeband.policy import EvidencePolicy


class Standard(NamedTuple):
    """What is asked of one test's evidence."""

    policy: EvidencePolicy
    # The test has too few runs for blips to mean anything.
    thin: bool
    several_boards: bool
    # It flakes so seldom that the default branch may well have been spared by chance.
    seldom: bool


def witness(item: Evidence) -> str:
    """Evidence with one witness is not independent."""
    if not item.default_branch:
        return f"branch {item.branch}"
    if item.kind == "blip":
        return f"blip {item.env_id} {item.passed_at}"
    return f"commit {item.commit_sha}" if item.commit_sha else f"job {item.job_id}"


def admitted(evidence: Sequence[Evidence], standard: Standard) -> list[Evidence]:
    """An echo could be a branch's own fault, so it only backs a signature with other evidence."""
    policy = standard.policy
    firm = {item.signature for item in evidence if item.kind != "echo"}
    return [
        item
        for item in evidence
        if (item.default_branch or not policy.default_branch_only)
        and (item.kind == "proof" or not standard.thin)
        and (item.kind != "echo" or (policy.echoes and item.signature in firm))
    ]


def excuses(evidence: Sequence[Evidence]) -> str:
    """Why this evidence, all of one signature, excuses it; empty if it does not."""
    if any(item.kind == "proof" and item.default_branch for item in evidence):
        return "it failed this way and passed on one commit of the default branch"
    witnesses = len({witness(item) for item in evidence})
    if witnesses >= 2 and any(item.kind != "echo" for item in evidence):
        return f"{witnesses} independent witnesses saw it fail this way by chance"
    return ""


def quarantines(evidence: Sequence[Evidence], standard: Standard) -> str:
    """Why this evidence is enough for quarantine; empty if it is not."""
    policy = standard.policy
    seen: dict[str, set[str]] = {"proof": set(), "blip": set(), "echo": set()}
    for item in evidence:
        seen[item.kind].add(witness(item))
    proofs, blips, echoes = len(seen["proof"]), len(seen["blip"]), len(seen["echo"] - seen["proof"])
    needed = policy.thin_witnesses if standard.thin else policy.witnesses
    # Each kind is enough alone at its own count, except echoes, of which two make a blip.
    weight = proofs / needed + (blips + echoes / 2) / policy.blips
    if weight < 1 - 1e-9 or proofs + blips < min(needed, policy.blips):
        return ""
    if not any(item.default_branch for item in evidence) and not _spread(evidence, standard):
        return ""
    boards = {item.hardware_id for item in evidence if item.kind != "echo"}
    if standard.several_boards and len(boards) == 1 and None not in boards:
        return ""
    counts = (proofs, "independent proof", "s"), (blips, "blip", "s"), (echoes, "echo", "es")
    return ", ".join(f"{n} {noun}{plural * (n > 1)}" for n, noun, plural in counts if n)


def _spread(evidence: Sequence[Evidence], standard: Standard) -> bool:
    """Whether proofs from branches alone are too far apart to be one stack's own race."""
    proofs = [item for item in evidence if item.kind == "proof"]
    days = {item.at // DAY for item in proofs}
    branches = {item.branch for item in proofs}
    return standard.seldom and min(len(days), len(branches)) >= standard.policy.branch_witnesses


def source(item: Evidence) -> str | None:
    """The branch or commit that may not be excused by this item: it would vouch for itself."""
    if not item.default_branch:
        return item.branch
    return item.commit_sha if item.kind == "blip" else None
