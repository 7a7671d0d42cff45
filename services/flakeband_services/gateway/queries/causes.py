"""Causes as triage found them, with people's corrections on top."""

from msgspec import Struct, json

from flakeband.api.answers import Page
from flakeband.api.reports import JobRow
from flakeband.api.triage import JobDetail
from flakeband.events import Cluster, Correction, GateResult, Job, LabelModel
from flakeband.events.terms import DAY, RootCause
from flakeband.events.triage import Label
from flakeband.triage import routing
from flakeband.triage.causes import grouped, labels_for
from flakeband.triage.corrections import corrected_cause, labels_of
from flakeband.triage.labels import by_verdict
from flakeband.triage.model import Example
from flakeband_services.gateway.scope import Paging, Scope

MAX_EXAMPLES = 5_000
SIGHTINGS = 20
_OF_PROJECT = "WHERE project = {project:String}"


class _Judged(Struct):
    body: str
    root_cause: RootCause
    at: int


def job(scope: Scope, job_id: str) -> JobDetail:
    where = f"{_OF_PROJECT} AND job_id = {{job:String}}"
    columns = ", ".join(JobRow.__struct_fields__)
    parts = scope.rows(
        JobRow, f"SELECT {columns} FROM builds {where} ORDER BY started_at", job=job_id
    )
    causes = scope.events(
        Cluster,
        f"SELECT body FROM clusters FINAL {where} ORDER BY priority DESC, failures DESC, cause_id",
        job=job_id,
    )
    gates = scope.events(
        GateResult, f"SELECT body FROM gates FINAL {where} ORDER BY at DESC LIMIT 100", job=job_id
    )
    triaged = {cause.job_key for cause in causes}
    missing = [p.job_key for p in parts if p.failed + p.flaky and p.job_key not in triaged]
    if missing and not scope.platform.log.pending():
        causes += _untriaged(scope, job_id, missing)
    causes = with_corrections(scope, causes)
    return JobDetail(parts=parts, causes=causes, gate=next(iter(gates), None), gates=gates)


def _untriaged(scope: Scope, job_id: str, keys: list[str]) -> list[Cluster]:
    """Causes from the job alone, where none are stored: release 1 passed over old jobs."""
    jobs = scope.events(
        Job,
        f"""SELECT body FROM jobs FINAL {_OF_PROJECT} AND job_id = {{job:String}}
        AND job_key IN {{keys:Array(String)}}""",
        job=job_id,
        keys=keys,
    )
    return [group.cause for each in jobs for group in grouped(each, scope.policy)]


def sightings(scope: Scope, cause_id: str, job_id: str | None) -> list[Cluster]:
    """The cause in that job, and then in its latest ones."""
    in_job = job(scope, job_id).causes if job_id else []
    stored = scope.events(
        Cluster,
        f"""SELECT body FROM clusters {_OF_PROJECT} AND cause_id = {{id:String}}
        ORDER BY at DESC LIMIT {SIGHTINGS}""",
        id=cause_id,
    )
    return [*(cause for cause in in_job if cause.cause_id == cause_id), *stored]


def recent(scope: Scope, days: int, paging: Paging) -> Page[Cluster]:
    source = f"clusters {_OF_PROJECT} AND at >= {{since:Int64}} GROUP BY cause_id"
    since = scope.platform.clock() - days * DAY
    found = scope.events(
        Cluster,
        f"SELECT argMax(body, at) FROM {source} ORDER BY max(at) DESC, cause_id {paging.sql}",
        since=since,
    )
    total = scope.count(f"SELECT 1 FROM {source}", since=since)
    return paging.page(with_corrections(scope, found), total)


def latest(scope: Scope, ids: list[str]) -> list[Cluster]:
    return scope.events(
        Cluster,
        f"""SELECT argMax(body, at) FROM clusters {_OF_PROJECT}
        AND cause_id IN {{ids:Array(String)}} GROUP BY cause_id""",
        ids=ids,
    )


def corrections(scope: Scope) -> dict[str, Correction]:
    found = scope.events(
        Correction,
        f"""SELECT argMax(body, at) FROM corrections {_OF_PROJECT}
        GROUP BY cause_id ORDER BY max(at) DESC LIMIT {MAX_EXAMPLES}""",
    )
    return {correction.cause_id: correction for correction in found}


def with_corrections(scope: Scope, causes: list[Cluster]) -> list[Cluster]:
    known = corrections(scope) if causes else {}
    return [correct(c, known[c.cause_id], scope) if c.cause_id in known else c for c in causes]


def correct(cause: Cluster, correction: Correction, scope: Scope) -> Cluster:
    if correction.labels:
        cause.labels = labels_of(corrected_cause(correction))
    elif any(each.source == "person" for each in cause.labels):
        cause.labels = labels_for(cause)  # it was triaged while the correction stood
    else:
        return cause
    cause.routes = routing.routes(cause, scope.policy)
    return cause


def examples(scope: Scope) -> list[Example]:
    """One for each cause, oldest first, so that no cause is both learned from and tested on."""
    judged = scope.rows(
        _Judged,
        f"""WITH verdicts AS (
            SELECT test_id, root_cause, at AS judged_at FROM commands
            {_OF_PROJECT} AND action = 'verdict' AND root_cause IS NOT NULL)
        SELECT argMax(seen.body, seen.seen_at) AS body, any(v.root_cause) AS root_cause,
            v.judged_at AS at
        FROM (
            SELECT arrayJoin(tests) AS test_id, at AS seen_at, body FROM clusters {_OF_PROJECT}
            AND hasAny(tests, (SELECT groupArray(test_id) FROM verdicts))
        ) AS seen JOIN verdicts AS v ON seen.test_id = v.test_id
        WHERE seen.seen_at <= v.judged_at
        GROUP BY v.test_id, v.judged_at ORDER BY at DESC LIMIT {MAX_EXAMPLES}""",
    )
    found: dict[str, Example] = {}
    for row in reversed(judged):
        cause = json.decode(row.body, type=Cluster)
        found[cause.cause_id] = _example(cause, by_verdict(row.root_cause, cause.facts), row.at)
    known = {name: each for name, each in corrections(scope).items() if each.labels}
    for cause in latest(scope, list(known)):
        correction = known[cause.cause_id]
        found[cause.cause_id] = _example(cause, correction.labels, correction.at)
    return sorted(found.values(), key=lambda example: example.at)


def model_in_use(scope: Scope) -> LabelModel:
    sql = f"SELECT body FROM label_models {_OF_PROJECT} ORDER BY at DESC LIMIT 1"
    rules = LabelModel(model_id="rules", project=scope.project, kind="rules", at=0, actor="")
    return next(iter(scope.events(LabelModel, sql)), rules)


def _example(cause: Cluster, labels: list[Label], at: int) -> Example:
    return Example(
        labels=labels,
        error_message=cause.error_message,
        stack_trace=cause.stack_trace,
        facts=cause.facts,
        at=at,
    )
