"""Each project's standing as Prometheus gauges, for alerts. No label names a test or a board."""

import threading
from collections.abc import Iterator

import structlog
from msgspec import Struct
from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from flakeband.api.answers import Standing
from flakeband.events.catalogue import TOPICS
from flakeband_services.gateway.queries import cards
from flakeband_services.gateway.scope import Platform, Scope

MOST_PROJECTS = 200
REFRESH_SECONDS = 15
GAUGES = {
    "last_job_timestamp_seconds": ("When history last stored a job.", []),
    "tests": ("Tests in each band.", ["band"]),
    "quarantined_tests": ("Tests in quarantine.", []),
    "overdue_tests": ("Quarantined tests that missed a deadline and still wait.", ["band"]),
    "flagged_boards": ("Boards that are flagged as bad.", []),
    "green_target_ratio": ("The share of builds that the budget wants green.", []),
    "expected_green_ratio": ("The share that flakes should leave green.", ["quarantine"]),
}


class _Activity(Struct):
    project: str
    stored_at: int


class ProjectGauges(Collector):
    """History is asked in a thread of its own, so that a scrape never waits for it."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._known: list[tuple[Standing, int]] = []
        self._history_up = True
        self._stopping = threading.Event()

    def start(self) -> None:
        REGISTRY.register(self)
        threading.Thread(target=self._keep_fresh, name="gauges", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        REGISTRY.unregister(self)

    def refresh(self) -> None:
        # By the server's clock: `seniority` counts down from the moment of storing.
        active = self._platform.warehouse.rows(
            _Activity,
            f"""SELECT project, 99999999999999 - min(seniority) AS stored_at FROM jobs
            GROUP BY project ORDER BY stored_at DESC LIMIT {MOST_PROJECTS}""",
        )
        self._known = [
            (cards.standing(Scope(self._platform, each.project)), each.stored_at) for each in active
        ]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"flakeband_project_{name}", says, labels=["project", *labels])
            for name, (says, labels) in GAUGES.items()
        }
        for standing, stored_at in self._known:
            for name, labels, value in self._samples(standing, stored_at):
                families[name].add_metric([standing.project, *labels], value)
        yield from families.values()
        says = "1 if history answered the gateway's last check."
        yield GaugeMetricFamily("flakeband_gateway_history_up", says, self._history_up)
        says = "Tests, or projects in triage, that have events waiting in dead letters."
        failed = GaugeMetricFamily("flakeband_failed_keys", says, labels=["topic"])
        topics = [each.topic for each in self._platform.latest.failed_keys()]
        for topic in TOPICS:
            failed.add_metric([topic], topics.count(topic))
        yield failed

    def _samples(
        self, standing: Standing, stored_at: int
    ) -> Iterator[tuple[str, list[str], float]]:
        latest = self._platform.latest
        entries = latest.entries(standing.project)
        yield "last_job_timestamp_seconds", [], stored_at / 1000
        for band, tests in standing.bands.items():
            yield "tests", [band], tests
        yield "quarantined_tests", [], sum(entry.quarantined for entry in entries)
        overdue = [entry.band for entry in latest.overdue(standing.project)]
        for band in ("orange", "red"):
            yield "overdue_tests", [band], overdue.count(band)
        yield "flagged_boards", [], sum(b.flagged for b in latest.suite(standing.project).boards)
        yield "green_target_ratio", [], standing.green
        yield "expected_green_ratio", ["without"], standing.expected_green
        yield "expected_green_ratio", ["with"], standing.expected_green_quarantined

    def _keep_fresh(self) -> None:
        while not self._stopping.is_set():
            try:
                self.refresh()
                self._history_up = True
            except Exception as error:
                # The last figures stay, and the next round tries again.
                self._history_up = False
                structlog.get_logger().warning("gauges are stale", error=repr(error)[:500])
            self._stopping.wait(REFRESH_SECONDS)
