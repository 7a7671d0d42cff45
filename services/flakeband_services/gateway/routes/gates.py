"""What CI jobs read. A caller who may publish needs these, and they work with history away."""

import msgspec

from flakeband.api.words import one_line
from flakeband.events import QuarantineList
from flakeband.quarantine.lapsing import age_seconds, aged
from flakeband_services.gateway.queries.ranking import listed_ids
from flakeband_services.gateway.routing import Routes
from flakeband_services.gateway.scope import PROJECT, InProject

routes = Routes("gate", PROJECT)


@routes.add("GET", "/quarantine", returns=QuarantineList)
def quarantine_list(scope: InProject) -> bytes:
    """The policy, and every test that is not plainly green. An unknown project has none."""
    platform = scope.platform
    listing = platform.latest.listing(scope.project)
    if age := age_seconds(platform.log.list_complete_until(), platform.clock()):
        return msgspec.json.encode(aged(msgspec.json.decode(listing, type=QuarantineList), age))
    return listing


@routes.add("GET", "/lists/red.txt", media_type="text/plain")
def red_list_text(scope: InProject) -> str:
    """The red tests, one id a line."""
    return as_lines(listed_ids(scope, "red"))


@routes.add("GET", "/lists/quarantined.txt", media_type="text/plain")
def quarantined_list_text(scope: InProject) -> str:
    """The quarantined tests, one id a line."""
    return as_lines(listed_ids(scope, "quarantined"))


@routes.add("GET", "/lists/red")
def red_list(scope: InProject) -> list[str]:
    """The ids of the red tests."""
    return listed_ids(scope, "red")


@routes.add("GET", "/lists/quarantined")
def quarantined_list(scope: InProject) -> list[str]:
    """The ids of the quarantined tests."""
    return listed_ids(scope, "quarantined")


def as_lines(test_ids: list[str]) -> str:
    return "".join(f"{one_line(test_id)}\n" for test_id in test_ids)
