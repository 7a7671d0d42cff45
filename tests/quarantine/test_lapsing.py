import pytest

from flakeband.events import QuarantineEntry, QuarantineList
from flakeband.policy import parse_policy
from flakeband.quarantine.lapsing import age_seconds, aged


@pytest.mark.parametrize(
    ("cache_minutes", "behind", "age", "entries"),
    [(60, 5, 0, 1), (60, 3599, 3599, 1), (60, 3600, 3600, 0), (0, 59, 0, 1), (0, 60, 60, 0)],
)
def test_a_list_lapses_like_a_cache_but_not_for_a_moments_lag(cache_minutes, behind, age, entries):
    entry = QuarantineEntry(project="p", test_id="t", sequence=1, at=0, band="orange")
    policy = parse_policy(f"gate.cache_minutes = {cache_minutes}")
    listing = QuarantineList(project="p", policy=policy, entries=[entry])
    served = aged(listing, age_seconds(0, behind * 1000))
    assert (served.age_seconds, len(served.entries)) == (age, entries)
