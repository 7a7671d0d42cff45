"""Puts the gateway together."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from flakeband.api.answers import Problem
from flakeband.errors import FlakebandError, UnavailableError
from flakeband_services.gateway import latest, metrics
from flakeband_services.gateway.routes import gates, govern, public, publish, read
from flakeband_services.gateway.routing import JSON, describe
from flakeband_services.gateway.scope import Platform
from flakeband_services.runtime.clickhouse import Warehouse
from flakeband_services.runtime.contract import Clock, Log, Service, View

GROUPS = [public.routes, publish.routes, gates.routes, read.routes, govern.routes]


def build(log: Log, warehouse: Warehouse, data_dir: Path, clock: Clock) -> tuple[Service, FastAPI]:
    platform = Platform(log, warehouse, clock)
    app = FastAPI(
        title="flakeband",
        version=version("flakeband"),
        description="Instants are milliseconds since 1970 UTC.",
        # Both of these pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.platform = platform
    app.state.data_dir = data_dir
    for group in GROUPS:
        app.include_router(group.router)
    app.openapi = cache(partial(describe, app, GROUPS))  # type: ignore[method-assign]
    for kind in (HTTPException, RequestValidationError, FlakebandError):
        app.add_exception_handler(kind, _refusal)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(metrics.Timed)
    return Service("gateway", views=[View(latest.TOPICS, platform.latest.apply)]), app


async def _refusal(_request: Request, error: Exception) -> Response:
    status, detail, headers = 422, str(error), {}
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, RequestValidationError):
        faults = (f"{' '.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors())
        detail = "; ".join(faults)
    elif isinstance(error, UnavailableError):
        status, headers = 503, {"Retry-After": "5"}
    return Response(msgspec.json.encode(Problem(detail)), status, headers, JSON)
