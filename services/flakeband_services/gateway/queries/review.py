"""The weekly review: the tests that need a decision from people."""

from msgspec import Struct

from flakeband.api.reports import Review, ReviewSection
from flakeband.events.terms import DAY
from flakeband_services.gateway.queries import cards, ranking, verdicts
from flakeband_services.gateway.queries.trends import JOBS_BETWEEN
from flakeband_services.gateway.scope import Scope

SHOWN = 50


class _Builds(Struct):
    jobs: int
    green: int
    saved: int


class _Moves(Struct):
    quarantines: int
    releases: int


def review(scope: Scope, days: int) -> Review:
    now = scope.platform.clock()
    since = now - days * DAY
    deadlines = scope.policy.deadlines
    entries = scope.platform.latest.entries(scope.project)
    undecided = {
        entry.test_id
        for entry in entries
        if entry.quarantined
        and not entry.verdict
        and (entry.quarantined_since or now) <= now - deadlines.review_no_verdict_days * DAY
    }
    overdue = {entry.test_id for entry in scope.platform.latest.overdue(scope.project)}
    held = _worst(scope, "quarantined")
    unmoved = now - deadlines.review_unmoved_days * DAY
    sections = [
        (
            "newly_red",
            "Newly red",
            "Each needs a claim, and then a verdict.",
            _worst(scope, f"band = 'red' AND band_since >= {since:d}"),
        ),
        (
            "no_verdict",
            f"Quarantined for {deadlines.review_no_verdict_days} days with no verdict",
            "Fix it, retire it, or decide to observe it.",
            [test_id for test_id in held if test_id in undecided],
        ),
        (
            "unmoved",
            f"Score unmoved for {deadlines.review_unmoved_days} days",
            "Nobody is working on it, or it no longer runs.",
            _worst(scope, f"{cards.SCORING} AND score_since <= {unmoved:d}"),
        ),
        (
            "overdue",
            "Past the deadline",
            "Ask the owner, or hand it to someone else.",
            [test_id for test_id in held if test_id in overdue],
        ),
        (
            "unowned",
            "Not green, and with no owner",
            "Name one in CODEOWNERS or in the policy.",
            _worst(scope, "band != 'green' AND owner IS NULL"),
        ),
    ]
    [builds] = scope.rows(
        _Builds,
        f"""SELECT count() AS jobs, countIf(green) AS green, countIf(saved) AS saved
        FROM {JOBS_BETWEEN}""",
        since=since,
        until=now + 1,
    )
    [moves] = scope.rows(
        _Moves,
        """WITH from_band IN ('orange', 'red') AS was_held
        SELECT countIf(quarantined AND NOT was_held) AS quarantines,
            countIf(was_held AND NOT quarantined) AS releases
        FROM transitions FINAL WHERE project = {project:String} AND at >= {since:Int64}""",
        since=since,
    )
    return Review(
        since=since,
        until=now,
        standing=cards.standing(scope),
        jobs=builds.jobs,
        green_jobs=builds.green,
        saved_jobs=builds.saved,
        quarantines=moves.quarantines,
        releases=moves.releases,
        sections=[
            ReviewSection(
                key=key,
                title=title,
                ask=ask,
                total=len(ids),
                tests=ranking.rows(scope, ids[:SHOWN]),
            )
            for key, title, ask, ids in sections
        ],
        root_causes=verdicts.root_causes(scope),
    )


def _worst(scope: Scope, condition: str) -> list[str]:
    return scope.column(
        f"SELECT test_id FROM {cards.CURRENT} AND {condition} ORDER BY {ranking.WORST_FIRST}"
    )
