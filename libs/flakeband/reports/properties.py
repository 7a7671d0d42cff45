"""Properties by which a report says where and on what a test ran."""

import math
from typing import Any, get_args

from flakeband.events.terms import Reason, Tier
from flakeband.reports.model import MalformedError
from flakeband.reports.values import number

_FIELDS = (
    "env_id",
    "env_tier",
    "hardware_id",
    "model_version",
    "data_version",
    "clock_offset_ms",
    "fail_reason",
)
# Words this common count only after the prefix.
_SHORT = {"env": "env_id", "tier": "env_tier", "board": "hardware_id", "reason": "fail_reason"}
_NAMES = {field: field for field in _FIELDS} | {
    f"flakeband_{name}": field for name, field in ({f: f for f in _FIELDS} | _SHORT).items()
}


def result_fields(properties: dict[str, str]) -> dict[str, Any]:
    """The fields of a `Result` that these properties set."""
    fields = {}
    for name, text in properties.items():
        field = _NAMES.get(name.strip().lower().replace(".", "_").replace("-", "_"))
        if field and text.strip() not in ("", "None"):
            try:
                fields[field] = field_value(field, text)
            except MalformedError as error:
                raise MalformedError(f"property {name}: {error}") from error
    return fields


def field_value(field: str, text: str) -> str | float:
    text = text.strip()[:200]
    if field == "clock_offset_ms":
        if (offset := number(text)) is None or not math.isfinite(offset):
            raise MalformedError(f"{text!r} is not a number of milliseconds")
        return offset
    if choices := {"env_tier": get_args(Tier), "fail_reason": get_args(Reason)}.get(field):
        spelled = {choice.lower(): str(choice) for choice in choices}
        if (choice := spelled.get(text.lower().replace("-", "_"))) is None:
            raise MalformedError(f"{text!r} is not one of {', '.join(choices)}")
        return choice
    return text.encode(errors="replace").decode()
