"""What a list no longer excuses once time has passed and nothing has updated it."""

from datetime import UTC, datetime

from msgspec.structs import replace

from flakeband.events import QuarantineEntry, QuarantineList

# An event reaches the list through these consumers, each with the topic that it reads.
LIST_MAKERS = {"scorer": "attempts", "quarantine": "scorecards"}
# A healthy cluster is always a moment behind, which must not count where `cache_minutes` is 0.
_CURRENT_SECONDS = 60


def age_seconds(complete_until: int, now: int) -> int:
    """The age of a list that reflects every event accepted before `complete_until`."""
    seconds = (now - complete_until) // 1000
    return seconds if seconds >= _CURRENT_SECONDS else 0


def too_old(listing: QuarantineList, seconds: float) -> bool:
    return not 0 <= seconds < listing.policy.gate.cache_minutes * 60


def aged(listing: QuarantineList, seconds: int) -> QuarantineList:
    """The list with its age, and with no entries once it has lapsed.

    So it lapses too for a gate that does not read the age.
    """
    lapsed = seconds > 0 and too_old(listing, seconds)
    return replace(listing, age_seconds=seconds, entries=[] if lapsed else listing.entries)


def without_expired_holds(listing: QuarantineList, now: int) -> QuarantineList:
    """The server ends a hold on time only while it is running, and a cached list never hears."""
    return replace(listing, entries=[_unless_expired(entry, now) for entry in listing.entries])


def _unless_expired(entry: QuarantineEntry, now: int) -> QuarantineEntry:
    standing = [hold for hold in entry.holds if hold.expires_at is None or hold.expires_at > now]
    if standing == entry.holds:
        return entry
    if standing:
        return replace(entry, manual=standing[-1], earlier_holds=standing[:-1])
    order = entry.holds[-1]
    if entry.excuses:  # it is quarantined on evidence as well
        return replace(entry, manual=None)
    when = datetime.fromtimestamp((order.expires_at or 0) // 1000, UTC)
    why = f"it was quarantined by {order.actor}, but that ran out at {when:%Y-%m-%d %H:%M} UTC"
    return replace(entry, manual=None, quarantined=False, why=why)
