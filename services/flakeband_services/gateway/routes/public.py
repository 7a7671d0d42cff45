"""Routes that hold no project's data."""

from fastapi import HTTPException

from flakeband.events.codec import schema_text
from flakeband_services.gateway.routing import Routes

routes = Routes("public")


@routes.add("GET", "/schemas/ids/{schema_id}")
def avro_schema(schema_id: str) -> dict[str, str]:
    """An Avro schema, as a schema registry serves it."""
    text = schema_text(int(schema_id)) if schema_id.isdecimal() and len(schema_id) < 11 else None
    if text is None:
        raise HTTPException(404, f"no schema has the id {schema_id}")
    return {"schema": text}
