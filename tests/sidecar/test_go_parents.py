"""A Go test with subtests, whose own code can fail too."""

import json

import pytest

from tests.sidecar.stage import flakeband

PARENT = "shop::TestShop"


@pytest.mark.parametrize("command", [["publish", "go.json"], ["run", "--report", "go.json", "--"]])
@pytest.mark.parametrize("listed", [False, True])
def test_its_passes_are_published_once_it_is_on_the_list(here, gateway, command, listed):
    steps = [
        ("run", "TestShop"),
        ("run", "TestShop/a"),
        ("pass", "TestShop/a"),
        ("pass", "TestShop"),
    ]
    events = [{"Action": action, "Package": "shop", "Test": test} for action, test in steps]
    events.append({"Action": "pass", "Package": "shop"})
    name = "go.json" if command[0] == "publish" else "made.txt"
    (here / name).write_text("".join(f"{json.dumps(event)}\n" for event in events))
    if listed:
        gateway.lists(PARENT, band="yellow")
    flakeband(*command, *(["cp", name, "go.json"] if command[0] == "run" else []))
    published = {attempt.test_id: attempt.status for attempt in gateway.attempts}
    assert published == {f"{PARENT}/a": "pass"} | ({PARENT: "pass"} if listed else {})
