"""Small histories of one test, for the API's tests and the page's."""

from flakeband.events.terms import HOUR
from tests.builders import TEST, Story


def small(marks="." * 30, *args, policy="[budget]\ngreen = 0.999", **fields):
    return Story(policy, neighbours=1).runs(marks, *args, **fields)


def held(marks="f...." * 6):
    return small().runs(marks)


def two_asserts():
    story = small()
    for line, name in (3, "total"), (4, "count"):
        stack = f"test_cart.py:{line}: in test_total\n    assert {name} == 1\nE   assert 0 == 1"
        story.runs("F.", "assert 0 == 1", stack_trace=stack)
    return story


def hold(shop, signature, hours=24, **fields):
    until = shop.stack.clock() + hours * HOUR
    order = {"signatures": [signature], "reason": "vendor", "expires_at": until} | fields
    return shop.order("quarantine", TEST, **order).raise_for_status().json()["card"]


def owned():
    story = Story(neighbours=0)
    for test, owner in (
        ("web", "@acme/web"),
        ("infra", "@acme/web-infra"),
        ("second", "@a @acme/web"),
    ):
        story.job({test: "."}, test_owner=owner)
    return story
