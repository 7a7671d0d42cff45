"""A run as JUnit XML, for a CI system's own page of tests."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flakeband_skills.results import CaseResult, Run

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_junit(run: Run) -> str:
    root = Element("testsuites", name="skills")
    for skill in dict.fromkeys(case.skill for case in run.cases):
        suite = SubElement(root, "testsuite", name=skill, timestamp=run.started_at.isoformat())
        for case in run.cases:
            if case.skill == skill:
                _add(suite, case)
        counts = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}
        for name, child in counts.items():
            suite.set(name, str(len(suite.findall(f"testcase{child}"))))
    indent(root)
    return _NOT_XML.sub("\ufffd", tostring(root, encoding="utf-8", xml_declaration=True).decode())


def _add(suite: Element, case: CaseResult) -> None:
    seconds = f"{case.latency_ms / 1000:.3f}"
    test = SubElement(suite, "testcase", classname=case.skill, name=case.id, time=seconds)
    test.set("file", case.file)
    properties = SubElement(test, "properties")
    facts = {
        "source": case.source,
        "status": case.status,
        "model_version": case.snapshot.model,
        "data_version": case.snapshot.data_version,
        "fail_reason": case.fail_reason,
    }
    for name, value in facts.items():
        if value:
            SubElement(properties, "property", name=name, value=value)
    if case.status == "fail":
        tag = "error" if case.fail_reason in ("ENV_ERR", "CRASH") else "failure"
        SubElement(test, tag, message=case.reasons[0]).text = "\n".join(case.reasons)
    elif case.source == "mock":
        SubElement(test, "skipped", message="mock: only the wiring was checked")
    if notes := case.warnings + (case.reasons if case.status == "weak_pass" else []):
        SubElement(test, "system-out").text = "\n".join(notes)
