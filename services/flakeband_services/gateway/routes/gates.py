"""What CI jobs read. A caller who may publish needs these, and they work with history away."""

from typing import Annotated

from fastapi import Query

from flakeband.api.words import one_line
from flakeband.events import QuarantineList
from flakeband.quarantine.lapsing import age_seconds
from flakeband_services.gateway.queries.ranking import listed_ids
from flakeband_services.gateway.routing import Routes
from flakeband_services.gateway.scope import PROJECT, InProject

routes = Routes("gate", PROJECT)


@routes.add("GET", "/quarantine", returns=QuarantineList)
def quarantine_list(
    scope: InProject,
    version: Annotated[int, Query(ge=1, description="The newest that the caller reads.")] = 1,
    lean: Annotated[bool, Query(description="From version 2: only what a gate reads.")] = False,
) -> bytes:
    """The policy, and every test that is not plainly green. An unknown project has none."""
    platform = scope.platform
    age = age_seconds(platform.log.list_complete_until(), platform.clock())
    return platform.latest.listing(scope.project, version, lean=lean, age=age)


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
