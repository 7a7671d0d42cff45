"""TRX, from `dotnet test` and Visual Studio."""

import re
from pathlib import Path

from flakeband.events.terms import Status
from flakeband.reports.limits import MAX_MESSAGE, MAX_STACK, check_count, clip
from flakeband.reports.model import Case, MalformedError, Report
from flakeband.reports.values import milliseconds, moment, number
from flakeband.reports.xmlstream import Node, root_tag, walk

_RESULTS = ("unittestresult", "testresult", "testresultaggregation", "webtestresult")
_PASSED = {"passed", "passedbutrunaborted", "completed", "warning"}
_SKIPPED = {"notexecuted", "inconclusive", "pending"}
_SPAN = re.compile(r"(?:(\d{1,3})\.)?(\d{1,4}):(\d\d):([\d.,]+)")
_ABORTED = re.compile(r"test run was aborted|host process crashed", re.IGNORECASE)


def recognises(head: str) -> bool:
    return root_tag(head) == "testrun"


def read(paths: list[Path]) -> Report:
    reader = _Reader()
    handlers = dict.fromkeys(_RESULTS, reader.result)
    handlers |= {"unittest": reader.definition, "testrun": reader.finish}
    walk(paths[0], handlers, {"message", "stacktrace", "text", "key", "value"})
    return reader.report


class _Reader:
    def __init__(self) -> None:
        self.report = Report(format="trx", runner="dotnet")
        self._definition_ids: list[str] = []
        self._definitions: dict[str, tuple[str, dict[str, str]]] = {}
        # For each result with rows of its own: whether one of them failed.
        self._rows_failed: dict[Node, bool] = {}

    def result(self, node: Node) -> None:
        attributes = node.attributes
        # Visual Studio leaves out the outcome's default, which is Error.
        outcome = attributes.get("outcome", "error").lower()
        status: Status = "pass" if outcome in _PASSED else "skip" if outcome in _SKIPPED else "fail"
        if node.parent and node.parent.tag == "innerresults" and (parent := node.parent.parent):
            self._rows_failed[parent] = self._rows_failed.get(parent, False) or status == "fail"
        if node in self._rows_failed and (self._rows_failed.pop(node) or status != "fail"):
            return
        if not (name := attributes.get("testName")):
            raise MalformedError("a result has no testName")
        case = Case(name, status, _duration(attributes), moment(attributes.get("startTime")))
        if status == "fail":
            case.message = clip(node.text_of("message"), MAX_MESSAGE)
            case.stack = clip(node.text_of("stacktrace"), MAX_STACK)
        self.report.cases.append(case)
        self._definition_ids.append(attributes.get("testId", ""))
        check_count(len(self.report.cases))

    def definition(self, node: Node) -> None:
        methods = [
            method.attributes.get("className", "") for method in node.descendants("testmethod")
        ]
        properties = {p.text_of("key"): p.text_of("value") for p in node.descendants("property")}
        # Older files follow the class with its assembly and version.
        group = methods[0].partition(", ")[0] if methods else ""
        self._definitions[node.attributes.get("id", "")] = group, properties

    def finish(self, node: Node) -> None:
        report = self.report
        for case, definition_id in zip(report.cases, self._definition_ids, strict=True):
            group, properties = self._definitions.get(definition_id, ("", {}))
            if group:
                case.test_id = f"{group}::{case.test_id.removeprefix(f'{group}.')}"
            case.group, case.properties = group or None, properties or None
        for times in node.descendants("times"):
            report.started_at = moment(times.attributes.get("start"))
        for summary in node.descendants("resultsummary"):
            outcome = summary.attributes.get("outcome", "").lower()
            aborted = _ABORTED.search(summary.text_of("text"))
            if aborted or outcome in ("aborted", "timeout", "error", "disconnected", "inprogress"):
                report.faults.append("the test run was aborted")
            elif outcome == "failed" and all(case.status != "fail" for case in report.cases):
                report.faults.append("the test run failed with no failing test")


def _duration(attributes: dict[str, str]) -> float | None:
    span = _SPAN.fullmatch(attributes.get("duration", ""))
    if not span or (seconds := number(span[4])) is None:
        return None
    minutes = (int(span[1] or 0) * 24 + int(span[2])) * 60 + int(span[3])
    return milliseconds(minutes * 60 + seconds, 1000)
