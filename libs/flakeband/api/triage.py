"""Requests and answers about causes and their labels."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from flakeband.api.orders import Actor, Remark
from flakeband.api.reports import JobRow
from flakeband.events import Cluster, GateResult
from flakeband.events.triage import Label


class JobDetail(Struct, kw_only=True):
    # One for each publication under the job's id.
    parts: list[JobRow]
    # The most urgent first, with people's corrections applied.
    causes: list[Cluster]
    # The latest ruling on it, or null where no gate is known to have run; and all, latest first.
    gate: GateResult | None = None
    gates: list[GateResult] = []


class LabelOrder(Struct, kw_only=True, forbid_unknown_fields=True):
    """The right labels for a cause, the main one first. An empty list withdraws a correction."""

    cause_id: Annotated[str, Meta(max_length=200)]
    labels: Annotated[list[Label], Meta(max_length=6)]
    actor: Actor
    reason: Remark = ""
    # The job in which it was seen, where that is known.
    job_id: str | None = None


class ModelPush(Struct, kw_only=True, forbid_unknown_fields=True):
    """What should label new causes: the rules, a light model, or an encoder on the workers."""

    kind: Literal["rules", "light", "encoder"]
    model_id: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,63}\Z")]
    weights: Annotated[str, Meta(max_length=2_000_000)] = ""
    actor: Actor
