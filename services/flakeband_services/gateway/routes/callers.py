"""Routes whose answer depends on who asks. Each checks its caller itself."""

from functools import partial
from typing import Annotated

import anyio
import msgspec
from fastapi import HTTPException, Query, Request, Response

from flakeband.api.answers import Page, Project
from flakeband.api.orders import Login, Session, Transitions
from flakeband.events import BandTransition
from flakeband.events.terms import project_name
from flakeband_services.gateway.access.guard import COOKIE, Caller, Door, TheCaller, unknown_token
from flakeband_services.gateway.access.tokens import SESSION_LASTS
from flakeband_services.gateway.queries import cards
from flakeband_services.gateway.routing import JSON, Routes
from flakeband_services.gateway.scope import Paged, ThePlatform

routes = Routes("caller", "/api/v1")
# Subscribers wait in threads of their own, so that they cannot starve the gates.
_subscribers = anyio.CapacityLimiter(200)


@routes.add("GET", "/projects")
def projects(caller: TheCaller, platform: ThePlatform, paging: Paged) -> Page[Project]:
    """The caller's projects that have tests or a policy."""
    found = [each for each in cards.projects(platform) if caller.reaches(each.project)]
    return paging.page(found[paging.offset :][: paging.limit], len(found))


@routes.add("GET", "/transitions")
async def transitions(
    caller: TheCaller,
    platform: ThePlatform,
    cursor: Annotated[str | None, Query(description="Empty: the start. Absent: now.")] = None,
    project: str | None = None,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for one.")] = 0,
) -> Transitions:
    """Band transitions after `cursor`, and the cursor to go on from. Takes the scope read."""
    named = project and project_name(project)
    caller.needs(("read",), named or caller.token.project)
    read = partial(platform.log.read, "band-transitions", cursor, wait)
    events, cursor = await anyio.to_thread.run_sync(read, limiter=_subscribers)
    found = [e for e in events if isinstance(e, BandTransition) and caller.reaches(e.project)]
    return Transitions([t for t in found if not named or t.project == named], cursor)


@routes.add("GET", "/session")
def session(caller: TheCaller) -> Session:
    """What the caller may do."""
    token = caller.token
    return Session(name=token.name, project=token.project, scopes=token.scopes, csrf=caller.csrf)


@routes.add("POST", "/session", returns=Session)
def log_in(request: Request, body: Login) -> Response:
    """Exchange a token for the web page's cookie."""
    door: Door = request.app.state.door
    door.count_stranger(request)
    if not (token := door.tokens.find(body.token.strip())):
        raise unknown_token()
    Caller(token).needs(("read",), token.project)
    secret = door.tokens.open_session(body.token.strip(), door.clock())
    answer = Response(msgspec.json.encode(session(Caller(token, secret))), media_type=JSON)
    answer.set_cookie(
        COOKIE,
        secret,
        max_age=SESSION_LASTS // 1000,
        httponly=True,
        samesite="strict",
        # The browser's own word, since a proxy in front may speak plain HTTP to us.
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return answer


@routes.add("DELETE", "/session", returns=dict[str, str])
def log_out(request: Request, caller: TheCaller) -> Response:
    """End the web page's session."""
    if not caller.session:
        raise HTTPException(
            409, "this request has no session; `flakeband token revoke` ends tokens"
        )
    request.app.state.door.tokens.close_session(caller.session)
    answer = Response(b"{}", media_type=JSON)
    answer.delete_cookie(COOKIE)
    return answer
