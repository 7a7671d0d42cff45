"""People's labels for causes. Triage and gates apply them by the same keys."""

from flakeband.events import CorrectedCause, Correction, Labelled

# These bound what every gate of a project fetches: four bytes for each key.
MOST_LISTED = 200
MOST_LISTED_KEYS = 5_000
MOST_REMEMBERED = 1_000
_EVIDENCE = 200

Corrections = dict[str, CorrectedCause]


def corrected_cause(correction: Correction) -> CorrectedCause:
    why = f"set by {correction.actor}" + (f": {correction.reason}" if correction.reason else "")
    return CorrectedCause(
        cause_id=correction.cause_id,
        labels=correction.labels,
        at=correction.at,
        why=why[:_EVIDENCE],
        keys=correction.keys,
    )


def remember(known: Corrections, correction: CorrectedCause) -> bool:
    """Returns whether it is news. A withdrawal is kept too, or a redelivery would undo it."""
    last = known.get(correction.cause_id)
    if last and (last.at > correction.at or last == correction):
        return False
    known[correction.cause_id] = correction
    if len(known) > MOST_REMEMBERED:
        del known[min(known, key=lambda name: (bool(known[name].labels), known[name].at))]
    return True


def standing(known: Corrections) -> list[CorrectedCause]:
    """The newest first."""
    return sorted((c for c in known.values() if c.labels and c.keys), key=lambda c: -c.at)


def for_gates(known: Corrections) -> list[CorrectedCause]:
    listed, keys = [], 0
    for correction in standing(known)[:MOST_LISTED]:
        keys += len(correction.keys or b"") // 4
        if keys > MOST_LISTED_KEYS:
            break
        listed.append(correction)
    return listed


def labels_of(correction: CorrectedCause) -> list[Labelled]:
    return [Labelled(label, 1.0, correction.why, "person") for label in correction.labels]
