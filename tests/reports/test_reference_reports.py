"""Real reports with known counts, from the folder of reference data."""

import json
from collections import Counter

from tools.results import read_results


def counts(path):
    results = read_results(path)
    statuses = Counter(result.status for result in results)
    outcomes = {}
    for result in results:
        outcomes.setdefault((result.test_id, result.env_id), set()).add(result.status)
    return {
        "attempts": len(results),
        "passed": statuses["pass"],
        "failed": statuses["fail"],
        "skipped": statuses["skip"],
        "flaky_runs": sum({"pass", "fail"} <= seen for seen in outcomes.values()),
    }


def test_every_reference_report_gives_its_counts(shared):
    expected = json.loads((shared / "reports/expected.json").read_text())
    read = {name: counts(shared / "reports" / name) for name in expected}
    assert len(read) > 60
    assert read == {name: {key: expected[name][key] for key in read[name]} for name in expected}
