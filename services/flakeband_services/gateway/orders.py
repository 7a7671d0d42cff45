"""People's orders: refused if they make no sense, else sent to the scorer and waited for."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from fastapi import HTTPException
from msgspec.structs import asdict

from flakeband.api.orders import (
    Accepted,
    ClaimOrder,
    HoldOrder,
    InvestigationReport,
    LiftOrder,
    Outcome,
    ReleaseOrder,
    RenameOrder,
    TestOrder,
    VerdictOrder,
)
from flakeband.api.words import moment, order_in_words
from flakeband.events import Command, Investigation, Scorecard
from flakeband.events.cards import Action
from flakeband.events.terms import ANY_SIGNATURE, DAY
from flakeband.scoring.rules.holds import MAX_HOLDS
from flakeband_services.gateway import metrics
from flakeband_services.gateway.queries import cards, runs
from flakeband_services.gateway.scope import Scope

LONGEST_ORDER_DAYS = 366


def claim(scope: Scope, order: ClaimOrder) -> Outcome:
    _needs_trouble(_subject(scope, order), "claim")
    return _send(scope, _command(scope, order, "claim"))


def verdict(scope: Scope, order: VerdictOrder) -> Outcome:
    _needs_trouble(_subject(scope, order), "give a verdict on")
    command = _command(scope, order, "verdict", verdict=order.verdict, root_cause=order.root_cause)
    return _send(scope, command)


def hold(scope: Scope, order: HoldOrder) -> Outcome:
    _needs_reason_and_expiry(scope, order)
    card = _subject(scope, order)
    if scope.policy.for_test(card.test_id).never_quarantine:
        raise HTTPException(409, "the policy marks this test never_quarantine; change that first")
    if len(card.holds) >= MAX_HOLDS:
        raise HTTPException(409, f"this test already has {MAX_HOLDS} holds; lift one first")
    signatures = _signatures(scope, card, order.signatures)
    return _send(
        scope, _command(scope, order, "hold", signatures=signatures, expires_at=order.expires_at)
    )


def lift(scope: Scope, order: LiftOrder) -> Outcome:
    holds = _subject(scope, order).holds
    named = [each for each in holds if each.command_id.startswith(order.hold.strip().lower())]
    if len(named) != 1:
        standing = ", ".join(f"{each.command_id[:8]} by {each.actor}" for each in holds) or "none"
        raise HTTPException(
            409, f"{order.hold!r} is not one of this test's holds: it has {standing}"
        )
    [ended] = named

    def lifted() -> Scorecard | None:
        card = cards.card(scope, order.test_id)
        return card if card and ended not in card.holds else None

    command = _command(scope, order, "expire")
    command.command_id = ended.expiry_id
    return _send(scope, command, lifted)


def release(scope: Scope, order: ReleaseOrder) -> Outcome:
    _needs_reason_and_expiry(scope, order)
    card = _subject(scope, order)
    # A standing release may be given a new expiry.
    if not card.quarantined and not card.manual:
        raise HTTPException(
            409, f"this test is {card.band} and not quarantined: nothing to release"
        )
    return _send(scope, _command(scope, order, "release", expires_at=order.expires_at))


def rename(scope: Scope, order: RenameOrder) -> Outcome:
    card = _subject(scope, order)
    if order.new_test_id == card.test_id or not order.new_test_id.strip():
        raise HTTPException(422, "the new id must differ from the old one, and not be blank")
    heir = cards.card(scope, order.new_test_id)
    if heir and heir.renamed_to not in (None, card.test_id):
        raise HTTPException(409, f"the new id has itself been renamed, to {heir.renamed_to}")

    def adopted() -> Scorecard | None:
        heir = cards.card(scope, order.new_test_id)
        return heir if heir and card.test_id in heir.former_ids and not heir.renamed_to else None

    entry = scope.platform.latest.entry(scope.project, card.test_id)
    command = _command(scope, order, "rename", other_test_id=order.new_test_id)
    command.expires_at = entry.deadline if entry and entry.quarantined else None
    return _send(scope, command, adopted)


def note_investigation(scope: Scope, report: InvestigationReport) -> Accepted:
    """It goes past the scorer, so it can be neither evidence nor an excuse."""
    scope.platform.settle(0.2)
    cards.known_card(scope, report.test_id)
    fields: dict[str, Any] = asdict(report) | {"actor": scope.signed(report.actor)}
    scope.platform.log.append(
        [Investigation(project=scope.project, at=scope.platform.clock(), **fields)]
    )
    scope.platform.settle(2)
    return Accepted(1)


def _subject(scope: Scope, order: TestOrder) -> Scorecard:
    # An order often follows a publish in one script, and must be judged on what that brought.
    scope.platform.settle(0.2)
    card = cards.known_card(scope, order.test_id)
    if card.renamed_to:
        raise HTTPException(409, f"this test was renamed; give the order to {card.renamed_to}")
    if order.known_orders is not None:
        _needs_no_newer_order(card, order.known_orders)
    return card


def _needs_no_newer_order(card: Scorecard, known: list[str]) -> None:
    standing = filter(None, (*card.holds, card.manual, card.claim, card.verdict))
    if unseen := [order for order in standing if order.command_id not in known]:
        last = max(unseen, key=lambda order: order.at)
        raise HTTPException(
            412, f"at {moment(last.at)}, after you last looked, {last.actor} {order_in_words(last)}"
        )


def _needs_trouble(card: Scorecard, verb: str) -> None:
    untroubled = card.band == "green" and card.status == "stable" and not card.score
    if untroubled and not (card.causes or card.claim or card.manual):
        raise HTTPException(409, f"this test is green and has not failed lately: nothing to {verb}")


def _needs_reason_and_expiry(scope: Scope, order: HoldOrder | ReleaseOrder) -> None:
    if not order.reason.strip():
        raise HTTPException(422, "a reason is needed: say why, for the audit trail")
    if not 0 < order.expires_at - scope.platform.clock() <= LONGEST_ORDER_DAYS * DAY:
        raise HTTPException(
            422,
            f"it must end in the next {LONGEST_ORDER_DAYS} days, not at {moment(order.expires_at)}",
        )


def _signatures(scope: Scope, card: Scorecard, given: list[str]) -> list[str]:
    """The signatures that these are, or begin. One that the test never had would excuse nothing."""
    starts = [text.strip().lower() for text in given]
    if ANY_SIGNATURE in starts:
        return [ANY_SIGNATURE]
    known = runs.signatures(scope, cards.all_ids(card))
    chosen = set()
    for start in starts:
        fitting = [start] if start in known else [s for s in known if s.lower().startswith(start)]
        if len(fitting) != 1 or not start:
            has = f"it has {', '.join(known[:10])}" if known else "it has never failed"
            raise HTTPException(
                422, f"{start!r} does not name one signature of this test: {has}. Or give `any`"
            )
        chosen.add(fitting[0])
    return sorted(chosen)


def _command(scope: Scope, order: TestOrder, action: Action, **fields: Any) -> Command:
    return Command(
        command_id=uuid4().hex,
        project=scope.project,
        test_id=order.test_id,
        action=action,
        at=scope.platform.clock(),
        actor=scope.signed(order.actor),
        reason=order.reason.strip(),
        policy_version=scope.policy_version,
        **fields,
    )


def _send(
    scope: Scope, command: Command, effect: Callable[[], Scorecard | None] | None = None
) -> Outcome:
    def shown_on_card() -> Scorecard | None:
        card = cards.card(scope, command.test_id)
        standing = (*card.holds, card.manual, card.claim, card.verdict) if card else ()
        return card if any(o and o.command_id == command.command_id for o in standing) else None

    scope.platform.log.append([command])
    metrics.ORDERS.labels(command.action).inc()
    card = scope.platform.wait_for(effect or shown_on_card)
    if card:
        # The list that gates read is one step behind the card.
        scope.platform.settle(0.2)
    return Outcome(command_id=command.command_id, card=card)
