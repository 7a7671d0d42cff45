"""Which failures are evidence of flakiness: proofs, blips and echoes."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from flakeband.events import Evidence
from flakeband.policy import EvidencePolicy
from flakeband.scoring.card import PASS, Card, Run


def mark_evidence(card: Card, counted: list[Run], policy: EvidencePolicy) -> None:
    """Set the `kind` of every remembered fault."""
    settings = [place.setting for place in card.places]
    series: dict[object, list[Run]] = defaultdict(list)
    if len(set(settings)) == 1:
        series[settings[0]] = counted
    else:
        for run in counted:
            series[settings[run.place]].append(run)
    for runs in series.values():
        doubtful = _mark_proofs(card, runs)
        if doubtful:
            _mark_blips(runs, doubtful, policy.blip_runs)
            _mark_echoes(runs, doubtful)


def evidence_of(card: Card, runs: Iterable[Run]) -> list[Evidence]:
    places = card.places
    return [
        Evidence(
            kind=fault.kind,
            signature=signature,
            at=run.at,
            job_id=fault.job_id,
            attempt_id=attempt_id,
            env_id=places[run.place].env,
            default_branch=not run.branch,
            branch=fault.branch,
            commit_sha=fault.commit_sha,
            hardware_id=places[run.place].board,
            job_url=fault.job_url,
            passed_at=fault.passed_at,
        )
        for run in runs
        if (fault := run.fault) and fault.kind and not fault.explained
        for signature, attempt_id in fault.signatures.items()
    ]


def _mark_proofs(card: Card, runs: list[Run]) -> list[int]:
    """A pass and a fail on one commit. Returns the positions of the failures left unproven."""
    doubtful = []
    for index, run in enumerate(runs):
        if (fault := run.fault) and fault.kind != "proof":
            if PASS in run.outcomes:
                fault.kind, fault.passed_at = "proof", run.at
            else:
                doubtful.append(index)
    if not doubtful:
        return []
    sure = [not place.ambiguous for place in card.places]
    failed = {runs[index].commit for index in doubtful}
    passed = {
        run.commit: run.at
        for run in runs
        if run.commit in failed and PASS in run.outcomes and sure[run.place]
    }
    for index in doubtful:
        run = runs[index]
        if run.fault and run.commit in passed and sure[run.place]:
            run.fault.kind, run.fault.passed_at = "proof", passed[run.commit]
            run.fault.explained = False  # the commit that seemed broken has passed
    return [i for i in doubtful if not (runs[i].commit in passed and sure[runs[i].place])]


def _mark_blips(runs: list[Run], doubtful: list[int], longest: int) -> None:
    """One or two failures on the default branch, between passes."""
    for index in doubtful:
        fault = runs[index].fault
        if runs[index].branch or fault is None:
            continue
        before, earlier = _nearest_default_pass(runs, range(index - 1, -1, -1), longest)
        after, later = _nearest_default_pass(runs, range(index + 1, len(runs)), longest)
        if before is None and earlier < longest:
            continue  # the pass before it is forgotten, so the mark stands as it was made
        if after is None or earlier + 1 + later > longest or _inherited(runs, index, longest):
            fault.kind = fault.passed_at = None
        else:
            # The failures of one blip share the pass that ended it, and so are one witness.
            fault.kind, fault.passed_at = "blip", runs[after].at


def _nearest_default_pass(runs: list[Run], way: range, longest: int) -> tuple[int | None, int]:
    """Its position, and how many default-branch failures lie on the way."""
    failures = 0
    for index in way:
        if not runs[index].branch:
            if PASS in runs[index].outcomes:
                return index, failures
            failures += 1
            if failures == longest:
                break
    return None, failures


def _inherited(runs: list[Run], index: int, longest: int) -> bool:
    """A short-lived regression also fails every branch that runs meanwhile; a flake does not."""
    alike = 1
    for way in range(index - 1, -1, -1), range(index + 1, len(runs)):
        for other in way:
            if not _fails_alike(runs[index], runs[other]):
                break
            alike += 1
    return alike > longest + 1


def _mark_echoes(runs: list[Run], doubtful: list[int]) -> None:
    """A branch's only failure, while the runs on either side of it did not fail that way."""
    failures = Counter(runs[index].branch for index in doubtful)
    for index in doubtful:
        run = runs[index]
        if run.branch and run.fault and index:
            alone = index + 1 < len(runs) and not (
                _fails_alike(run, runs[index - 1]) or _fails_alike(run, runs[index + 1])
            )
            run.fault.kind = "echo" if alone and failures[run.branch] == 1 else None


def _fails_alike(run: Run, other: Run) -> bool:
    return (
        run.fault is not None
        and other.fault is not None
        and PASS not in other.outcomes
        and not run.fault.signatures.keys().isdisjoint(other.fault.signatures)
    )
