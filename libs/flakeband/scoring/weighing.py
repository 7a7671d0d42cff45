"""Weigh all that a card remembers: its evidence, its noise rate, and any other cause."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import takewhile
from operator import attrgetter

from flakeband.events import Cause, Evidence, Excuse
from flakeband.events.terms import DAY
from flakeband.policy import Policy
from flakeband.scoring import causes, witnesses
from flakeband.scoring.card import PASS, Card, Run, Weighing
from flakeband.scoring.evidence import evidence_of, mark_evidence
from flakeband.scoring.witnesses import Standard

MAX_EXCUSES = 16
SELDOM = 0.1
# Evidence that an excuse carries along, so that it can show it after the card has forgotten it.
EXCUSE_EVIDENCE = 4


def weigh(card: Card, policy: Policy) -> None:
    """Bring `card.weighing` and the clean streak up to date."""
    before = card.weighing or Weighing()
    counted = card.counted()
    environments = causes.by_environment(card, counted)
    streaks = {env: causes.failing_streak(runs) for env, runs in environments.items() if runs}
    mark_evidence(card, counted, policy.evidence)
    found = _causes(card, counted, environments, streaks, before, policy)

    since = horizon(card, counted, policy)
    faulty = [run for run in counted if run.fault and run.at >= since]
    card.older_evidence = [item for item in card.older_evidence if item.at >= since]
    evidence = card.older_evidence + evidence_of(card, faulty)
    standard = standard_for(card, policy)
    evidence = witnesses.admitted(evidence, standard)

    excuses = _excuses(card, evidence, before.excuses if _keeps_excuses(card) else [])
    if policy.quarantine_on != "evidence":
        excuses = _with_every_default_failure(card, excuses, faulty)
    card.weighing = weighing = Weighing(evidence, excuses[-MAX_EXCUSES:], causes=found)
    weighing.sequence = card.sequence
    weighing.enough = witnesses.quarantines(evidence, standard)
    weighing.unproven_commits = [r.commit for r in faulty if r.fault and r.fault.kind != "proof"]
    failing_now = {id(run) for streak in streaks.values() for run in streak}
    for runs in environments.values():
        failing_now.update(map(id, takewhile(lambda r: PASS not in r.outcomes, reversed(runs))))
    _mark_noise(faulty, {excuse.signature for excuse in excuses}, failing_now, standard)
    settled = [run for run in counted if id(run) not in failing_now] if failing_now else counted
    _count_noise(card, weighing, settled, since, policy)
    _recount_clean_streak(card, counted)
    _forget_unused(card, weighing)


def standard_for(card: Card, policy: Policy) -> Standard:
    boards = {place.board for place in card.places} - {None}
    if len(boards) > 1:  # a flagged board can witness nothing, so it is not waited for
        latest = {card.places[run.place].board: run.excluded for run in card.runs}
        boards = {board for board, excluded in latest.items() if board and excluded != "board"}
    thin = card.counted_runs < policy.evidence.thin_runs
    seldom = not thin and card.faults <= SELDOM * len(card.runs)
    return Standard(policy.evidence, thin, len(boards) > 1, seldom)


def horizon(card: Card, counted: list[Run], policy: Policy) -> int:
    """Evidence is kept for some days or some runs, whichever reaches further."""
    by_runs = counted[-policy.evidence.runs].at if len(counted) >= policy.evidence.runs else 0
    return min(card.now() - policy.evidence.days * DAY, by_runs)


def _causes(
    card: Card,
    counted: list[Run],
    environments: dict[str, list[Run]],
    streaks: dict[str, list[Run]],
    before: Weighing,
    policy: Policy,
) -> list[Cause]:
    known = {(cause.kind, cause.env_id): cause for cause in before.causes}
    familiar = {item.signature for item in before.evidence}
    familiar.update(excuse.signature for excuse in before.excuses)
    found = []
    for env, streak in streaks.items():
        cause = causes.drift(card, env, environments[env])
        if cause is None and streak and not _is_the_clock(streak, counted):
            # It stays broken until it passes, even once the start of the streak is forgotten.
            cause = causes.broken(env, streak, before.failure_chance, familiar, policy.broken)
            cause = known.get(("broken", env), cause)
        if cause:
            found.append(cause)
    return found


def _is_the_clock(streak: list[Run], counted: list[Run]) -> bool:
    return all(causes.SYNC in run.outcomes for run in streak) and bool(causes.time_sync(counted))


def _keeps_excuses(card: Card) -> bool:
    """They outlast a release, so that a relapse need not prove each signature again."""
    return card.held or card.release_streak is not None


def _excuses(card: Card, evidence: list[Evidence], standing: list[Excuse]) -> list[Excuse]:
    by_signature: dict[str, list[Evidence]] = {}
    for item in evidence:
        by_signature.setdefault(item.signature, []).append(item)
    # While a test is held its signatures do not expire; one that a break explains is taken back.
    oldest = card.runs[0].at if card.runs else 0
    for excuse in standing:
        items = by_signature.setdefault(excuse.signature, [])
        ids = {item.attempt_id for item in items}
        items[:0] = [
            item
            for item in excuse.evidence
            if item.attempt_id not in ids and not _withdrawn(card, item, oldest)
        ]
    return [
        Excuse(
            signature=signature,
            summary=card.summaries.get(signature, ""),
            why=why,
            evidence=strongest(items, EXCUSE_EVIDENCE),
        )
        for signature, items in by_signature.items()
        if (why := witnesses.excuses(items))
    ]


def _withdrawn(card: Card, item: Evidence, oldest: int) -> bool:
    if item.at < oldest:
        return False
    return not evidence_of(card, [r for r in card.runs if r.at == item.at and not r.excluded])


def strongest(evidence: list[Evidence], count: int) -> list[Evidence]:
    """The best few items, each from another witness, oldest first."""
    each = {witnesses.witness(item): item for item in evidence}.values()
    ranked = sorted(each, key=lambda i: (i.kind == "proof", i.default_branch, i.at))
    return sorted(ranked[-count:], key=attrgetter("at"))


def _with_every_default_failure(
    card: Card, excuses: list[Excuse], faulty: Sequence[Run]
) -> list[Excuse]:
    """A score or an instability has no evidence to go by, and takes what it has seen."""
    seen = {
        signature: Excuse(
            signature=signature,
            summary=card.summaries.get(signature, ""),
            why="it has failed this way on the default branch, and the policy asks for no proof",
        )
        for run in faulty
        if run.fault and not run.branch and not run.fault.explained
        for signature in run.fault.signatures
    }
    return list((seen | {excuse.signature: excuse for excuse in excuses}).values())


def _mark_noise(
    faulty: Sequence[Run], excused: Collection[str], failing_now: set[int], standard: Standard
) -> None:
    """Proofs, blips, and failures with an excused signature.

    A branch that keeps failing counts once, or a real fault would raise the bar for itself.
    """
    branches: set[int] = set()
    for run in faulty:
        fault = run.fault
        assert fault is not None
        if fault.explained or id(run) in failing_now:
            fault.noise = False
        elif fault.kind == "proof" or (fault.kind == "blip" and not standard.thin):
            fault.noise = True
        else:
            fault.noise = run.branch not in branches and causes.fails_as(run, excused)
            if fault.noise and run.branch:
                branches.add(run.branch)


def _count_noise(
    card: Card, weighing: Weighing, counted: list[Run], since: int, policy: Policy
) -> None:
    days = [day for day in card.days if day.number >= since // DAY]
    while days and not days[0].noise:
        del days[0]
    faults = [(run, run.fault) for run in counted if run.fault]
    noisy = [run for run, fault in faults if fault.noise and run.at >= since]
    hits = len(noisy) + sum(day.noise for day in days)
    if not hits:
        return
    weighing.last_noise_at = noisy[-1].at if noisy else None
    start = since if days else noisy[0].at
    runs = len(counted) - bisect_left(counted, start, key=attrgetter("at"))
    runs -= len([run for run, fault in faults if fault.explained and run.at >= start])
    runs += sum([day.runs for day in days])
    # Counting from the first flake would make any two in a row a rate of 100%.
    weighing.noise_hits = hits
    weighing.noise_runs = max(runs, hits, min(len(counted), policy.score.window))
    failures = sum(PASS not in run.outcomes for run in noisy) + sum(d.noise_failures for d in days)
    weighing.failure_chance = hits / weighing.noise_runs * (failures + 1) / (hits + 1)


def _recount_clean_streak(card: Card, counted: list[Run]) -> None:
    """A failure that is not noise neither lengthens the streak nor ends it."""
    clean = 0
    for run in reversed(counted):
        if run.fault is None:
            clean += 1
        elif run.fault.noise:
            card.clean_streak = clean
            return


def _forget_unused(card: Card, weighing: Weighing) -> None:
    if not (card.faults or weighing.evidence or weighing.excuses or card.held):
        card.weighing = None
    if len(card.summaries) > card.faults or len(card.summaries) > MAX_EXCUSES:
        opened = [item.run for item in card.open_runs.values()]
        used = {s for run in (*card.runs, *opened) if run.fault for s in run.fault.signatures}
        used.update(item.signature for item in weighing.evidence)
        used.update(excuse.signature for excuse in weighing.excuses)
        card.summaries = {s: text for s, text in card.summaries.items() if s in used}
