"""The event stream of `go test -json`."""

import re
from collections.abc import Container
from pathlib import Path

import msgspec

from flakeband.events.terms import Status
from flakeband.reports import gotext
from flakeband.reports.limits import MAX_TAG_BYTES, check_count
from flakeband.reports.model import Case, MalformedError, Report, numbered
from flakeband.reports.text import open_text
from flakeband.reports.values import milliseconds, moment

_EVENT = re.compile(r'^\s*\{.*"Action"\s*:\s*"', re.MULTILINE)
_ENDINGS: dict[str, Status] = {"pass": "pass", "fail": "fail", "skip": "skip"}
_SHUFFLE = re.compile(r"-test\.shuffle (-?\d+)")
_KEPT_LINES = 2_000


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    time: str | None = None
    package: str = ""
    import_path: str = ""
    test: str = ""
    output: str = ""
    elapsed: float | None = None
    key: str = ""
    value: str = ""


class _Running(msgspec.Struct):
    case: Case
    output: list[str] = []
    has_subtests: bool = False
    subtest_failed: bool = False


class _Package(msgspec.Struct):
    running: dict[str, _Running] = {}
    failed: bool = False


def recognises(head: str) -> bool:
    return _EVENT.search(head) is not None


def read(paths: list[Path], wanted: Container[str] = ()) -> Report:
    """A `wanted` test is listed even if it is a parent, which otherwise leaves that to subtests."""
    stream, decoder = _Stream(wanted), msgspec.json.Decoder(_Event)
    with open_text(paths[0]) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_TAG_BYTES), ""), 1):
            try:
                event = decoder.decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                # The compiler and the tests write to the same stream.
                if line.lstrip().startswith(('{"Time"', '{"Action"')):
                    raise MalformedError(f"line {number}: a broken event: {error}") from error
                if gotext.BUILD_FAILED.search(line):
                    stream.report.faults.append(" ".join(line.split())[:300])
            else:
                stream.take(event)
    return stream.finish()


class _Stream:
    def __init__(self, wanted: Container[str]) -> None:
        self._wanted = wanted
        self._events = 0
        self.report = Report(format="go-json", runner="go")
        self._packages: dict[str, _Package] = {}
        self._runs: dict[str, list[Case]] = {}
        self._count = 0

    def take(self, event: _Event) -> None:
        self.report.started_at = self.report.started_at or moment(event.time)
        self._events += 1
        if event.action == "build-fail":
            self.report.faults.append(f"{event.import_path} did not build")
        elif event.test:
            self._test_event(self._packages.setdefault(event.package, _Package()), event)
        elif event.action == "start":
            self._packages.setdefault(event.package, _Package())
        elif event.action in _ENDINGS:
            self._end_package(event.package, event.action)
        elif seed := _SHUFFLE.match(event.output):
            self.report.seeds[f"shuffle {event.package}"] = seed[1]

    def finish(self) -> Report:
        for name in list(self._packages):
            self.report.faults.append(f"the stream ends before {name or 'its package'} does")
            self._end_package(name, None)
        self.report.cases = [case for run in self._runs.values() for case in numbered(run)]
        return self.report

    def _test_event(self, package: _Package, event: _Event) -> None:
        test = package.running.get(event.test)
        if test is None:
            if event.action != "run" and event.action not in _ENDINGS:
                return
            test_id = f"{event.package}::{event.test}" if event.package else event.test
            case = Case(test_id, "fail", started_at=moment(event.time), group=event.package)
            case.name, case.worker, case.began = event.test, event.package, self._events
            test = package.running[event.test] = _Running(case)
            for parent in _parents(package, event.test):
                parent.has_subtests = True
        if event.action == "output":
            test.output.append(event.output)
            if len(test.output) > 2 * _KEPT_LINES:
                test.output[_KEPT_LINES // 2 : -_KEPT_LINES // 2] = ["[… lines truncated …]\n"]
        elif event.action == "attr":
            test.case.properties = (test.case.properties or {}) | {event.key: event.value}
        elif event.action in _ENDINGS:
            test.case.status = _ENDINGS[event.action]
            test.case.duration_ms = milliseconds(event.elapsed, 1000)
            self._end_test(package, event.test)

    def _end_test(self, package: _Package, name: str) -> None:
        test = package.running.pop(name)
        case, output = test.case, "".join(test.output)
        case.ended = self._events
        if case.status == "fail":
            package.failed = True
            for parent in _parents(package, name):
                parent.subtest_failed = True
            case.message, case.stack = gotext.failure_text(output)
            if gotext.panicked(output):
                self.report.doubts.append(gotext.panic_doubt(name))
            elif test.subtest_failed and gotext.logged(output):
                self.report.doubts.append(
                    f"{name} logged, and may have failed beside its subtest: Go reports t.Log and "
                    "t.Error alike. Log inside the subtests, or give --assume-complete"
                )
        # A parent is a test of its own only once it has failed where no subtest did.
        own_failure = case.status == "fail" and not test.subtest_failed
        recovered = case.status == "pass" and case.test_id in self._runs
        if not test.has_subtests or own_failure or recovered or case.test_id in self._wanted:
            self._count += 1
            check_count(self._count)
            self._runs.setdefault(case.test_id, []).append(case)
        elif case.status == "pass":
            self.report.passed_parents.setdefault(case.test_id, case)

    def _end_package(self, name: str, action: str | None) -> None:
        package = self._packages.pop(name, _Package())
        # Benchmarks start and never end, in a package that passes.
        if action == "fail" and package.running:
            self.report.faults.append(f"{name} ended while {next(iter(package.running))} ran")
            for test in reversed(list(package.running)):
                self._end_test(package, test)
        if action == "fail" and not package.failed:
            self.report.faults.append(f"{name} failed with no failing test; did it build?")


def _parents(package: _Package, name: str) -> list[_Running]:
    cuts = [index for index, character in enumerate(name[:2000]) if character == "/"]
    return [package.running[name[:cut]] for cut in cuts if name[:cut] in package.running]
