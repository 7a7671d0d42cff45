"""Owners and committers, from a real repository."""

from itertools import count

import pytest

from flakeband.sidecar.context.authors import Authors
from flakeband.sidecar.context.checkout import Checkout
from flakeband.sidecar.context.ownership import Ownership
from tests.sidecar.stage import flakeband, junit

STACK = 'File "/ci/tests/shop.py", line 3\nFile "/ci/src/cart.py", line 9\nKeyError'


@pytest.fixture(autouse=True)
def _history(repository, here):
    repository.commit({"tests/shop.py": "1\n2\n3\n", "src/cart.py": "1\n"}, by="author")
    repository.commit({"tests/shop.py": "1\n2\n3\n4\n"}, by="editor")
    repository.commit({"src/cart.py": "2\n"}, by="breaker")
    repository.commit({"README": "1\n"}, by="bystander")


def failure(gateway, folder):
    (folder / "a.xml").write_text(junit(a=STACK))
    flakeband("publish", "a.xml")
    return gateway.jobs[-1].failures[0]


def test_the_owner_is_the_policys_then_codeowners_then_the_main_author(gateway, here):
    assert failure(gateway, here).test_owner == "author@example.com"
    assert gateway.attempts[0].test_owner == "author@example.com"
    (here / "CODEOWNERS").write_bytes(b"\xef\xbb\xbf* @all\r\n/tests/ @shop/qa @other\r\n")
    assert failure(gateway, here).test_owner == "@shop/qa @other"
    gateway.rules('[[tests]]\nmatch = "shop::*"\nowner = "@cart"')
    assert failure(gateway, here).test_owner == "@cart"


def test_committers_are_those_of_the_stacks_files_newest_first(gateway, here):
    assert failure(gateway, here).committers == ["breaker@example.com", "editor@example.com"]


@pytest.mark.parametrize(
    ("depth", "committers"),
    [(1, []), (3, ["breaker@example.com"]), (4, ["breaker@example.com", "editor@example.com"])],
)
def test_a_shallow_clone_blames_nothing_on_its_oldest_commit(
    gateway, repository, here, monkeypatch, depth, committers
):
    repository.git("clone", "-q", f"--depth={depth}", here.as_uri(), "clone")
    monkeypatch.chdir(here / "clone")
    found = failure(gateway, here / "clone")
    assert (found.test_owner, found.committers) == (None, committers)


@pytest.mark.parametrize("error", ["assert 3 == 4", "TypeError: no len()"])
def test_a_branch_that_breaks_product_code_is_its_authors_regression(
    gateway, repository, here, error
):
    repository.git("checkout", "-qb", "change")
    repository.commit({"src/cart.py": "3\n"}, by="changer")
    (here / "a.xml").write_text(junit(a=f'File "/ci/tests/shop.py", line 3, in test_a\n{error}'))
    said = flakeband("gate", "a.xml").stdout
    assert "Regression: the change left these tests as they were" in said
    assert "Goes to changer@example.com (made the change)." in said
    flakeband("publish", "a.xml")
    assert gateway.jobs[-1].authors == ["changer@example.com"]


def test_on_the_default_branch_the_change_is_the_last_commit(gateway, here):
    failure(gateway, here)
    assert gateway.jobs[-1].authors == ["bystander@example.com"]


def test_git_is_asked_no_more_once_its_time_is_spent(here):
    authors = Authors(Checkout(here), clock=count(step=6).__next__)
    assert authors.main_author("tests/shop.py") == "author@example.com"
    assert authors.main_author("src/cart.py") is None


@pytest.mark.parametrize(
    ("frame", "file"),
    [
        ("src/cart.py:12: in total", "src/cart.py"),
        ('File "C:\\ci\\src\\cart.py", line 3', "src/cart.py"),
        ("\tat app//com.shop.Cart$Line.<init>(Cart.java:12)", "main/com/shop/Cart.java"),
        ("    at total (/ci/web/cart.ts:3:49)", "web/cart.ts"),
        ("    cart_test.go:12: wrong", "go/cart_test.go"),
        ("   at Shop.Cart.Total() in D:\\a\\Shop\\Cart.cs:line 4", "Shop/Cart.cs"),
        ("\tat org.other.Cart.total(Cart.java:12)", None),
        ("/venv/lib/python3.12/site-packages/src/cart.py:12", None),
        ("    at x (/ci/node_modules/web/cart.ts:3:49)", None),
    ],
)
def test_a_frame_names_a_project_file_or_none(repository, here, frame, file):
    files = "main/com/shop/Cart.java main/com/b/Cart.java web/cart.ts go/cart_test.go Shop/Cart.cs"
    repository.commit(dict.fromkeys(files.split(), ""))
    assert Ownership(Checkout(here)).files_in(frame) == ([file] if file else [])
