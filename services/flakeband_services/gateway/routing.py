"""FastAPI routes whose bodies are msgspec types, and the OpenAPI document that describes them.

A route returns a Struct, or a Response if it has its bytes already. A parameter named `body`
is decoded from the request. Both types come from the annotations.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi

from flakeband.api.answers import Problem
from flakeband_services.gateway import bodies

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
JSON = "application/json"


class Routes:
    """`tag` says who may call them: see `access.guard.NEEDS`."""

    def __init__(self, tag: str, prefix: str = "") -> None:
        self.tag = tag
        self.router = APIRouter(prefix=prefix, tags=[tag])
        # The request and response type of each operation.
        self.types: dict[str, tuple[Any, Any]] = {}

    def add(
        self, method: str, path: str, *, returns: Any = None, media_type: str = JSON
    ) -> Callable[[Endpoint], Endpoint]:
        """`returns` documents an endpoint that makes its own Response or returns bytes."""

        def register(endpoint: Endpoint) -> Endpoint:
            signature = inspect.signature(endpoint)
            body = signature.parameters.get("body")
            self.types[endpoint.__name__] = (
                body and body.annotation,
                returns or signature.return_annotation,
            )
            parameters = [
                p.replace(annotation=_decoded(p.annotation)) if p is body else p
                for p in signature.parameters.values()
            ]
            respond = _responder(endpoint, media_type)
            respond.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
            self.router.add_api_route(
                path,
                respond,
                methods=[method],
                name=endpoint.__name__,
                operation_id=endpoint.__name__,
                description=inspect.getdoc(endpoint),
                response_class=Response,
                responses={200: {"description": "Done", "content": {media_type: {}}}},
            )
            return endpoint

        return register


def _responder(endpoint: Callable[..., Any], media_type: str) -> Callable[..., Any]:
    def response(answer: Any) -> Response:
        if isinstance(answer, Response):
            return answer
        ready = isinstance(answer, bytes | str)
        return Response(answer if ready else msgspec.json.encode(answer), media_type=media_type)

    async def respond_in_loop(**arguments: Any) -> Response:
        return response(await endpoint(**arguments))

    def respond_in_thread(**arguments: Any) -> Response:
        return response(endpoint(**arguments))

    return respond_in_loop if inspect.iscoroutinefunction(endpoint) else respond_in_thread


def _decoded(kind: Any) -> Any:
    def decode(request: Request, sent: Annotated[bytes, Depends(bodies.sent_bytes)]) -> Any:
        return bodies.decode(request, sent, kind)

    return Annotated[Any, Depends(decode)]


def describe(app: FastAPI, groups: list[Routes]) -> dict[str, Any]:
    """FastAPI's document of paths and parameters, with msgspec's schemas of the bodies."""
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    types = {name: pair for group in groups for name, pair in group.types.items()}
    kinds = list({kind: None for pair in [(Problem,), *types.values()] for kind in pair if kind})
    made, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, made, strict=True))
    refusal = {"content": {JSON: {"schema": schemas[Problem]}}}
    for operation in (op for path in document["paths"].values() for op in path.values()):
        if operation["operationId"] not in types:
            continue
        takes, gives = types[operation["operationId"]]
        if operation["tags"] != ["public"] and operation["operationId"] != "log_in":
            operation["security"] = [{"token": []}]
        if takes:
            content = {JSON: {"schema": schemas[takes]}}
            operation["requestBody"] = {"required": True, "content": content}
        done = operation["responses"]["200"]
        done["content"] = {kind: {"schema": schemas[gives]} for kind in done["content"]}
        operation["responses"] = {
            "200": done,
            "4XX": {"description": "Refused; nothing was stored", **refusal},
            "503": {"description": "The log or history is away; try again", **refusal},
        }
    bearer = {"type": "http", "scheme": "bearer", "description": "From `flakeband token create`."}
    document["components"] = {"schemas": components, "securitySchemes": {"token": bearer}}
    return document
