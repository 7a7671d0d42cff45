"""The scorer's step: one event for one test in, band transitions out."""

from collections.abc import Sequence
from itertools import islice

import msgspec

from flakeband.events import Attempt, BandTransition, Command, Event
from flakeband.policy import Policies, Policy
from flakeband.scoring import bands, commands, memory, wording
from flakeband.scoring.card import PASS, Card, Run
from flakeband.scoring.rebuilding import take_over
from flakeband.scoring.score import score, score_parts, window
from flakeband.scoring.scorecard import owner, rounded_parts, scorecard
from flakeband.scoring.weighing import strongest, weigh
from flakeband.stored_state import StateFormat

# An unwatched test's scorecard is written at its first run, when it has enough runs to be
# ranked, and then once in this many.
REFRESH_RUNS = 128
RANKED_RUNS = 30
# Evidence also changes by growing old, so it is weighed at least this often.
WEIGH_RUNS = 16
TRANSITION_EVIDENCE = 5

STATE = StateFormat("scorer", Card)

_NOTHING: Sequence[Event] = ()


def step(
    card: Card | None, event: Attempt | Command, policies: Policies
) -> tuple[Card, Sequence[Event]]:
    if card is None:
        card = Card(event.project, event.test_id)
    if isinstance(event, Command):
        return _command(card, event, policies)
    if event.status == "skip":
        return card, _NOTHING
    version = event.policy_version and max(event.policy_version, card.policy_version)
    policy = policies(card.project, version)
    run = memory.take(card, event, policy.evidence.days)
    if run is None:
        return card, _NOTHING

    card.sequence = sequence = card.sequence + 1
    if event.suite_size != card.suite_size or event.backfill != card.backfill:
        card.suite_size, card.backfill = event.suite_size, event.backfill
    news = sequence in (1, RANKED_RUNS) or not sequence % REFRESH_RUNS
    if event.test_file != card.test_file or event.test_owner != card.owner:
        news |= _learn_source(card, event)
    new_policy = version > card.policy_version
    if new_policy:
        card.policy_version = version
    if run.fault is None and run.excluded is None:
        card.clean_streak += 1
    if run.fault is None and card.weighing is None and not card.probation:
        return card, [scorecard(card, policy)] if news else _NOTHING

    was_watched = card.watched
    _learn(card, run, event, new_policy, policy)
    outputs = _decide(card, run.at, policy, event)
    if not card.watched and (news or was_watched or run.fault):
        outputs.append(scorecard(card, policy))
    return card, outputs


def snapshot(card: Card, policies: Policies) -> Sequence[Event]:
    """A watched test changes with every run, so its scorecard is written once a batch."""
    if not card.watched:
        return _NOTHING
    return [scorecard(card, policies(card.project, card.policy_version))]


def _learn_source(card: Card, attempt: Attempt) -> bool:
    """Only the default branch may change a test's file or owner; any branch may give the first."""
    before = card.test_file, card.owner
    if attempt.default_branch:
        card.test_file = attempt.test_file or card.test_file
        card.owner = attempt.test_owner or card.owner
    else:
        card.test_file = card.test_file or attempt.test_file
        card.owner = card.owner or attempt.test_owner
    return before != (card.test_file, card.owner)


def _learn(card: Card, run: Run, attempt: Attempt, new_policy: bool, policy: Policy) -> None:
    changed = new_policy or run is not card.runs[-1] or run.fault is not None
    if run.excluded:
        changed |= run.excluded == "board" and memory.discount_board(card, attempt.hardware_id)
        if not changed:
            return
    if changed or _may_have_aged(card) or _may_settle_a_failure(card, run, policy):
        _weigh(card, policy)
    elif card.weighing and card.weighing.noise_hits:
        card.weighing.noise_runs += 1
    if changed or card.score:
        _rescore(card, run.at, policy)


def _may_have_aged(card: Card) -> bool:
    weighing = card.weighing
    if weighing is None or card.sequence - weighing.sequence < WEIGH_RUNS:
        return False
    return bool(weighing.evidence or weighing.excuses or not card.faults)


def _may_settle_a_failure(card: Card, run: Run, policy: Policy) -> bool:
    """Whether this pass can be the other half of a proof, or the end of a blip, echo or break."""
    if not card.faults:
        return False
    if card.counted_runs == policy.evidence.thin_runs or (card.weighing and card.weighing.causes):
        return True
    places = card.places
    neighbour, default_neighbour = True, not run.branch
    for other in islice(reversed(card.runs), 1, None):
        if not (neighbour or default_neighbour):
            break
        alike = other.place == run.place or places[other.place].setting == places[run.place].setting
        if alike and not other.excluded:
            if PASS not in other.outcomes and (neighbour or not other.branch):
                return True
            neighbour, default_neighbour = False, default_neighbour and bool(other.branch)
    return card.weighing is not None and run.commit in card.weighing.unproven_commits


def _weigh(card: Card, policy: Policy) -> None:
    streak = card.clean_streak
    last_flake = card.weighing.last_noise_at if card.weighing else None
    weigh(card, policy)
    if card.weighing and card.weighing.last_noise_at not in (None, last_flake):
        if card.held:
            bands.set_release_streak(card, policy)
    elif card.probation or policy.quarantine_on != "evidence":
        card.clean_streak = min(streak, card.clean_streak)


def _rescore(card: Card, at: int, policy: Policy) -> None:
    new = score(score_parts(card, window(card, policy.score), policy.score), policy.score)
    # A score that only jitters as the window slides has not moved.
    if abs(new - card.settled_score) > policy.score.hysteresis:
        card.settled_score, card.score_since = new, at
    card.score = new


def _decide(card: Card, at: int, policy: Policy, attempt: Attempt | None) -> list[Event]:
    was, was_quarantined = card.band, card.quarantined
    bands.decide_hold(card, at, policy)
    release_rule = card.rule
    card.band, card.rule = bands.band(card, policy)
    if card.band == was:
        return []
    card.band_since = at
    rule, why = card.rule, wording.why(card, policy)
    if was_quarantined and not card.quarantined:
        rule, why = release_rule, wording.why_released(card, release_rule)
        card.quarantined_since = card.claim = None
    elif card.quarantined and card.quarantined_since is None:
        card.quarantined_since = at
    transition = BandTransition(
        project=card.project,
        test_id=card.test_id,
        sequence=card.sequence,
        at=at,
        from_band=was,
        to_band=card.band,
        quarantined=card.quarantined,
        rule=rule,
        why=why,
        score=card.score,
        score_parts=rounded_parts(card, policy),
        evidence=strongest(card.weighing.evidence, TRANSITION_EVIDENCE) if card.weighing else [],
        owner=owner(card, policy),
        job_id=attempt.job_id if attempt else None,
        job_url=attempt.job_url if attempt else None,
        backfill=card.backfill,
    )
    return [transition]


def _command(card: Card, command: Command, policies: Policies) -> tuple[Card, Sequence[Event]]:
    if command.command_id in card.commands:
        return card, _NOTHING
    card.commands = [*card.commands, command.command_id][-commands.REMEMBERED_COMMANDS :]
    version = command.policy_version and max(command.policy_version, card.policy_version)
    policy = policies(card.project, version)
    outputs: list[Event] = []
    if command.action == "rename" and command.other_test_id not in (None, card.test_id):
        card, adopt = commands.hand_over(card, command)
        outputs.append(adopt)
    elif command.action == "adopt" and (old := _carried_card(command)):
        card = commands.adopt(card, old, policy)
    elif command.action == "rebuild" and (rebuilt := _carried_card(command)):
        card = take_over(card, rebuilt, policy)
    card.sequence += 1
    card.policy_version = max(version, card.policy_version)
    card.backfill = False
    if command.action in ("recheck", "adopt", "rebuild") and (card.faults or card.weighing):
        _weigh(card, policy)
        _rescore(card, command.at, policy)
        if card.held and command.action == "recheck":
            bands.set_release_streak(card, policy)
    commands.obey(card, command, policy)
    outputs += _decide(card, command.at, policy, None)
    if not card.watched:
        outputs.append(scorecard(card, policy))
    return card, outputs


def _carried_card(command: Command) -> Card | None:
    """A command from outside may carry anything; that is bad input, and must stop nothing."""
    try:
        return msgspec.msgpack.decode(command.card or b"", type=Card)
    except msgspec.DecodeError:
        return None
