"""Whether one failed attempt blocks. Each rule has the name that its decisions carry."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from flakeband.changes import Change
from flakeband.events import Attempt, Evidence, Excuse, FailurePattern, QuarantineEntry, WornOut
from flakeband.events.terms import ANY_SIGNATURE, DEFAULT_BRANCH, EVERY_BRANCH, UNKNOWN_SIGNATURE
from flakeband.failures.detail import detail_of, fits, fitting_excuses, other_value, same_place
from flakeband.policy import Policy


class Judgement(NamedTuple):
    excused: bool
    rule: str
    why: str
    evidence: Sequence[Evidence] = ()


class Failure(Struct, frozen=True, dict=True):
    """A failed attempt, and what the gate knows of its test and of the change."""

    attempt: Attempt
    entry: QuarantineEntry
    policy: Policy
    change: Change
    # The ids of its run's failed attempts.
    run: frozenset[str] = frozenset()

    @property
    def signature(self) -> str:
        return self.attempt.signature or UNKNOWN_SIGNATURE

    @property
    def branch(self) -> str:
        attempt = self.attempt
        if attempt.default_branch:
            return DEFAULT_BRANCH
        return attempt.branch or attempt.change_id or attempt.job_id

    @cached_property
    def excuses(self) -> list[Excuse]:
        """Those that it fits."""
        return fitting_excuses(self.entry.excuses, self.attempt)

    @property
    def independent_excuses(self) -> list[Excuse]:
        """Those of them that would stand without this branch and this commit."""
        own = {self.branch, self.attempt.commit_sha}
        return [excuse for excuse in self.excuses if own.isdisjoint(excuse.rests_on)]


def judge(failure: Failure) -> Judgement:
    """By the first rule that fits."""
    judgement = next(filter(None, (rule(failure) for rule in RULES)))
    return (judgement.excused and change_unknown(failure)) or judgement


def incident(failure: Failure) -> Judgement | None:
    if not failure.attempt.incident:
        return None
    why = f"part of an incident: {failure.attempt.shared_error} tests failed with this error"
    return Judgement(False, "incident", why)


def bad_board(failure: Failure) -> Judgement | None:
    if failure.entry.quarantined or failure.entry.causes or not failure.attempt.board_flagged:
        return None
    why = f"ran on {failure.attempt.hardware_id}, which is flagged as bad; run it on another board"
    return Judgement(False, "bad_board", why)


def not_quarantined(failure: Failure) -> Judgement | None:
    entry = failure.entry
    if entry.quarantined:
        return None
    return broken_or_drift(failure) or Judgement(False, "not_quarantined", entry.why)


def never_quarantine(failure: Failure) -> Judgement | None:
    if not failure.policy.for_test(failure.attempt.test_id).never_quarantine:
        return None
    return Judgement(False, "never_quarantine", "the policy says never to excuse this test")


def own_file(failure: Failure) -> Judgement | None:
    attempt, files = failure.attempt, (failure.attempt.test_file, failure.entry.test_file)
    if not (file := failure.change.edited_test_file(attempt.test_id, *files)):
        return None
    return Judgement(False, "own_file", f"quarantined, but this change touches {file}")


def manual_hold(failure: Failure) -> Judgement | None:
    for hold in reversed(failure.entry.holds):
        named = failure.signature in hold.signatures
        if ANY_SIGNATURE in hold.signatures or (named and _fits_what_was_held(failure)):
            return Judgement(True, "manual_hold", f"quarantined by {hold.actor}: {hold.reason}")
    return None


def broken_or_drift(failure: Failure) -> Judgement | None:
    if not (causes := failure.entry.causes):
        return None
    but = "quarantined, but " if failure.entry.quarantined else ""
    return Judgement(False, causes[0].kind, but + causes[0].detail)


def new_signature(failure: Failure) -> Judgement | None:
    if failure.excuses:
        return None
    return Judgement(False, "new_signature", f"quarantined, but {_what_is_new(failure)}")


def own_evidence(failure: Failure) -> Judgement | None:
    if failure.independent_excuses:
        return None
    why = "quarantined, but on evidence from this very branch or commit, which may be the cause"
    return Judgement(False, "own_evidence", why, failure.excuses[0].evidence)


def repeated(failure: Failure) -> Judgement | None:
    excuse, branch = failure.independent_excuses[0], failure.branch
    if not failure.run.isdisjoint(excuse.last_allowed):
        return None  # it was published first, and is itself what the list has counted
    if EVERY_BRANCH in excuse.worn_out_on:
        why = "quarantined, but it now fails this way on every branch, too often for chance"
    elif (
        branch in excuse.worn_out_on
        or WornOut(branch, failure.attempt.env_id) in excuse.worn_out_in
    ):
        why = "quarantined, but this branch has failed this way too often for chance"
    else:
        return None
    return Judgement(False, "repeated", f"{why}; `flakeband run --rerun` can settle it")


def known_flake(failure: Failure) -> Judgement:
    excuse = failure.independent_excuses[0]
    return Judgement(True, "known_flake", f"a known flake: {excuse.why}", excuse.evidence)


def change_unknown(failure: Failure) -> Judgement | None:
    attempt = failure.attempt
    if attempt.default_branch or not (doubt := failure.change.doubt_about(attempt.test_id)):
        return None
    why = f"quarantined, but this change may edit the test: {doubt}"
    return Judgement(False, "change_unknown", why)


RULES: list[Callable[[Failure], Judgement | None]] = [
    incident,
    bad_board,
    not_quarantined,
    never_quarantine,
    own_file,
    manual_hold,
    broken_or_drift,
    new_signature,
    own_evidence,
    repeated,
    known_flake,
]


def _hold_patterns(failure: Failure) -> list[FailurePattern]:
    return [each for each in failure.entry.hold_patterns if each.signature == failure.signature]


def _fits_what_was_held(failure: Failure) -> bool:
    patterns, detail = _hold_patterns(failure), detail_of(failure.attempt)
    return not patterns or any(fits(pattern, detail) for pattern in patterns)


def _what_is_new(failure: Failure) -> str:
    known = [e.pattern for e in failure.entry.excuses if e.signature == failure.signature]
    patterns, detail = [*filter(None, known), *_hold_patterns(failure)], detail_of(failure.attempt)
    if not patterns or not detail:
        return "it has never flaked with this error"
    here = [pattern for pattern in patterns if same_place(pattern, detail)]
    if differences := [*filter(None, (other_value(pattern, detail) for pattern in here))]:
        got = differences[0][1]
        usual = " or ".join(dict.fromkeys(was for was, own in differences if own == got))
        known_by = "the flake always has" if any(known) else "the held error has"
        return f"this failure has {got or 'another value'} where {known_by} {usual}"
    if detail.blind_spot == "subtest":
        return "this report does not say which subtest failed; `flakeband run` would"
    if detail.subtest and any(pattern.subtest for pattern in patterns):
        return "it has never flaked like this in this subtest"
    return "the flake has never failed on this path through the code, or from this cause"
