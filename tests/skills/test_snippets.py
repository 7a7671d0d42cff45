"""The CI snippets and the manual's examples. No CI system runs here, so their commands are run."""

import re
import subprocess

import pytest

from tests.skills.stage import ROOT, SHIPPED, run, shop, skills, write

CI = ROOT / "deploy/ci/skills"


@pytest.mark.parametrize(
    ("name", "requests"),
    [("pre-commit-config.yaml", [0]), ("github.yml", [1, 2]), ("gitlab-ci.yml", [1, 2])],
)
def test_each_stage_asks_the_model_about_its_own_cases(endpoint, repository, name, requests):
    repository.commit({"skills/b/skill.yaml": "model: m", "skills/b/cases/b.yaml": SHIPPED})
    repository.git("checkout", "-qb", "work")
    shop(a=SHIPPED + "cache: true")

    asked = []
    for command in re.findall(r"flakeband skills (run .*)", (CI / name).read_text()):
        endpoint.requests.clear()
        assert skills(*command.split()).exit_code == 0
        asked.append(len(endpoint.requests))
    assert asked == requests


def test_the_manuals_files_run():
    manual = (ROOT / "docs/skills.md").read_text("utf-8")
    write(dict(re.findall(r"```\w+\n# (skills/\S+)\n(.*?)```", manual, re.DOTALL)))
    assert [case["status"] for case in run(source="mock").values()] == ["pass"] * 3


@pytest.mark.tools
def test_actionlint_accepts_the_workflow(repository):
    repository.commit({".github/workflows/skills.yml": (CI / "github.yml").read_text()})
    subprocess.run(["actionlint"], check=True)
