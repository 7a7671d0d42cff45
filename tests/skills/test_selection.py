"""Which cases a run takes."""

import sys

import pytest

from tests.skills.stage import SHIPPED, run, skills, write

FILES = {
    "skills/a/skill.yaml": "model: m\nsystem_prompt_file: ../../prompts/a.md\n",
    "skills/a/cases/a1.yaml": SHIPPED + "tags: [smoke]\n",
    "skills/ab/skill.yaml": "model: m\n",
    "skills/ab/cases/b1.yaml": SHIPPED + "pre_hook: seeding.orders:seed\n",
    "skills/订 单/skill.yaml": "model: m\n",
    "skills/订 单/cases/c1.yaml": SHIPPED + "tags: smoke, slow\n",
    "prompts/a.md": "Be brief.\n",
    "seeding/orders.py": "from seeding.rows import ROWS\ndef seed(): pass\n",
    "seeding/rows.py": "from .sizes import N\nROWS = [N]\n",
    "seeding/sizes.py": "N = 1\n",
    "README.md": "Shop\n",
}


@pytest.fixture
def branch(repository):
    repository.commit(FILES)
    repository.git("checkout", "-qb", "work")
    yield repository
    for name in [name for name in sys.modules if name.startswith("seeding")]:
        del sys.modules[name]


def changed(*arguments):
    return list(run("--changed-skills", *arguments, source="mock"))


def edit(name):
    return {name: FILES[name] + "# more\n"}


@pytest.mark.parametrize(
    ("file", "cases"),
    [
        ("skills/a/skill.yaml", ["a1"]),
        ("skills/订 单/cases/c1.yaml", ["c1"]),
        ("prompts/a.md", ["a1"]),
        ("seeding/orders.py", ["b1"]),
        ("seeding/sizes.py", ["b1"]),
        ("README.md", []),
    ],
)
def test_a_change_selects_the_skills_that_it_touches(branch, file, cases):
    write(edit(file))
    assert changed() == cases
    branch.commit(edit(file))
    branch.commit({"other": ""})
    assert changed() == cases


def test_what_the_target_gained_since_the_merge_base_is_no_change(branch):
    branch.commit(edit("prompts/a.md"))
    branch.git("checkout", "-q", "main")
    branch.commit(edit("skills/ab/skill.yaml"))
    branch.git("checkout", "-q", "work")
    assert changed() == ["a1"]


def test_a_case_that_git_has_not_seen_is_a_change(branch):
    write({"skills/a/cases/a2.yaml": SHIPPED})
    assert changed() == ["a1", "a2"]


def test_on_the_default_branch_all_that_is_not_pushed_is_a_change(branch):
    branch.git("checkout", "-q", "main")
    branch.git("update-ref", "refs/remotes/origin/main", "HEAD")
    branch.commit(edit("prompts/a.md"))
    branch.commit(edit("README.md"))
    assert changed() == ["a1"]


def test_where_git_cannot_tell_every_skill_runs(branch):
    write(edit("README.md"))
    done = skills("run", "--changed-skills", "--base", "unfetched")
    assert "3 passed" in done.stdout
    assert "git cannot tell what changed" in done.stderr


def test_skills_and_tags_narrow_a_run_and_a_slip_is_an_error(branch):
    assert list(run("--skills", "a,ab", source="mock")) == ["a1", "b1"]
    assert list(run("--tags", "smoke", source="mock")) == ["a1", "c1"]
    slip = skills("run", "--tags", "smok")
    assert slip.exit_code == 2
    assert "did you mean `smoke`?" in slip.stderr
