"""From a real repository, through the commands and every processor, to the next gate."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.sidecar.stage import FAULT, FLAKY, Repository, flakeband, junit

pytestmark = pytest.mark.slow


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Repository(tmp_path)
    made.commit({"shop.py": "1", "cart.py": "1"})
    return made


@pytest.fixture
def shop(stack, monkeypatch):
    project = stack.project()
    monkeypatch.setenv("FLAKEBAND_URL", stack.url)
    monkeypatch.setenv("FLAKEBAND_PROJECT", project.name)
    return project


def run(repository, error, *options):
    (repository.folder / "report").write_text(junit(flaky=error))
    command = "--report", "a.xml", "--", "cp", "report", "a.xml"
    return json.loads(flakeband("run", "--json", *options, *command).stdout)


def test_a_regression_in_old_reports_is_no_proof(stack, shop, repository):
    (repository.folder / "old").mkdir()
    for day, outcome in enumerate("..........xx...."):
        when = (datetime.now(UTC) - timedelta(days=20 - day)).isoformat()
        report = junit(f'timestamp="{when}"', flaky=FAULT if outcome == "x" else None)
        (repository.folder / f"old/{day}.xml").write_text(report)
    flakeband("publish", "--backfill", "old")
    stack.settle()
    assert shop.get("summary")["attempts"] == 16
    card = shop.get("test", id=FLAKY)
    assert (card["attempts"], card["flake_rate"]["hits"]) == (16, 0)
    assert "proof" not in [evidence["kind"] for evidence in card["evidence"]]
    assert not any(entry["quarantined"] for entry in shop.get("quarantine", version=2)["entries"])
    repository.git("checkout", "-qb", "change")
    repository.commit({"cart.py": "the same bug"})
    assert run(repository, FAULT)["blocking"] == [FLAKY]


def test_work_in_progress_on_main_is_no_evidence(stack, shop, repository):
    for number, outcome in enumerate("..x..x..x..x.."):
        (repository.folder / "cart.py").write_text(f"edit {number}")
        run(repository, FAULT if outcome == "x" else None)
    stack.settle()
    assert shop.get("summary")["attempts"] == 14
    assert not any(entry["quarantined"] for entry in shop.get("quarantine", version=2)["entries"])
    assert not any(cause["default_branch"] for cause in shop.get("causes")["items"])
    repository.git("checkout", "-qb", "change")
    repository.commit({"cart.py": "the same bug"})
    assert run(repository, FAULT)["blocking"] == [FLAKY]


def test_the_default_branchs_blob_reaches_the_list_that_gates_read(stack, shop, repository):
    def listed_blob():
        stack.settle()
        [entry] = shop.get("quarantine", version=2)["entries"]
        return entry["test_blob"]

    run(repository, FAULT)
    stack.settle()
    hold = "--signature=any", "--reason=known", "--expires=1d", "--as=@cart"
    assert flakeband("quarantine", FLAKY, *hold).exit_code == 0
    assert listed_blob() == repository.git("rev-parse", "main:shop.py")
    for branch in ("main", "change"):
        repository.git("checkout", "-qB", branch)
        repository.commit({"shop.py": f"edited on {branch}"})
        run(repository, None)
        assert listed_blob() == repository.git("rev-parse", "main:shop.py")
