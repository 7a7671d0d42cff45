import json

import pytest

from flakeband.reports.finding import find
from flakeband.reports.reading import read_report
from tools.results import read_results


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a JSON value to a file, and returns its path."""

    def save(content, name="report"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content: read_results(save(content))


@pytest.fixture
def runs(read):
    """Each test's statuses, in the order of its attempts."""

    def runs(content):
        found = {}
        for result in read(content):
            found.setdefault(result.test_id, []).append(result.status)
            assert result.attempt == len(found[result.test_id])
        return found

    return runs


@pytest.fixture
def report(save):
    return lambda content: read_report(find([save(content)]).sources[0])
