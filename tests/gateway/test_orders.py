import pytest

from flakeband.events.terms import DAY, HOUR
from tests.builders import FAULT, TEST, Story, quarantined
from tests.gateway.stack import until

SOUND = "tests/test_other.py::test_0"
NEW_ID = "tests/test_basket.py::test_total"


@pytest.fixture
def shop(stack):
    return stack.project(quarantined())


@pytest.fixture(scope="module")
def untouched(stack):
    return stack.project(quarantined())


def test_a_claim_and_a_verdict_show_at_once_and_are_audited(shop):
    assert shop.order("claim", TEST).json()["card"]["claim"]["actor"] == "@cart"
    assert shop.get("quarantine")["entries"][0]["claim"]["actor"] == "@cart"

    card = shop.order("verdict", TEST, verdict="fixed", root_cause="defect").json()["card"]

    assert (card["status"], card["quarantined"]) == ("probation", False)
    assert shop.ask("lists/quarantined.txt").text == ""
    trail = shop.get("audit", id=TEST)["items"]
    assert [entry["action"] for entry in trail[:3]] == ["transition", "verdict", "claim"]


def test_a_quarantine_counts_once_among_root_causes_by_its_last_verdict(shop):
    held_at = shop.get("test", id=TEST)["quarantined_since"]
    first = shop.order("verdict", TEST, verdict="observe", root_cause="defect").json()["card"]
    shop.order("verdict", TEST, verdict="fixed", root_cause="env_issue")

    causes = shop.get("root-causes")

    assert causes["shares"] == [{"root_cause": "env_issue", "verdicts": 1, "share": 1.0}]
    assert causes["mean_hours_to_root_cause"] == (first["verdict"]["at"] - held_at) / HOUR


def test_a_hold_takes_the_start_of_a_signature_and_lapses(stack):
    shop = stack.project(Story(neighbours=1).runs("." * 30).runs("FFFFF", FAULT))
    [failure] = shop.get("test", id=TEST)["signatures"]
    start = failure["signature"][:-4].upper()

    held = shop.order(
        "quarantine", TEST, signatures=[start], reason="vendor", expires_at=stack.clock() + HOUR
    )

    assert held.json()["card"]["manual"]["signatures"] == [failure["signature"]]
    assert shop.ask("lists/quarantined.txt").text == f"{TEST}\n"
    stack.ahead += 2 * HOUR
    until(lambda: "expire" in shop.ask("audit").text and not shop.get("lists/quarantined"))


def test_a_release_by_hand_says_when_it_ends(stack, shop):
    shop.order("release", TEST, reason="we want to see it", expires_at=stack.clock() + DAY)
    detail = shop.get("test", id=TEST)
    assert (detail["quarantined"], detail["gate"]) == (False, "Every failure blocks.")
    assert "@cart released it by hand until" in detail["outlook"]


def test_a_renamed_test_has_its_old_history_and_quarantine(shop):
    before = shop.get("test", id=TEST)

    assert shop.order("rename", TEST, new_test_id=NEW_ID).json()["card"]["former_ids"] == [TEST]

    after = shop.get("test", id=NEW_ID)
    assert (after["tally"], after["strip"]) == (before["tally"], before["strip"])
    assert shop.get("lists/quarantined") == [NEW_ID]
    top = shop.get("tests", limit=1)
    assert (top["items"][0]["test_id"], top["items"][0]["runs"], top["total"]) == (NEW_ID, 70, 31)
    assert {"rename", "adopt"} <= {e["action"] for e in shop.get("audit", id=NEW_ID)["items"]}
    assert NEW_ID in shop.order("claim", TEST).json()["detail"]


HOLD = {"signatures": ["any"], "reason": "why", "expires_at": DAY}


@pytest.mark.parametrize(
    ("route", "test", "fields", "status", "cause"),
    [
        ("claim", TEST[:-1], {}, 404, f"did you mean {TEST}"),
        ("claim", SOUND, {}, 409, "nothing to claim"),
        ("claim", TEST, {"actor": " "}, 422, "a name is needed"),
        ("claim", TEST, {"note": "x"}, 422, "unknown field `note`"),
        ("verdict", TEST, {"verdict": "fixed"}, 422, "missing required field `root_cause`"),
        ("verdict", SOUND, {"verdict": "fixed", "root_cause": "defect"}, 409, "is green"),
        ("release", SOUND, {"reason": "why", "expires_at": DAY}, 409, "not quarantined"),
        ("release", TEST, {"reason": "why"}, 422, "`expires_at`"),
        ("quarantine", TEST, HOLD | {"reason": " "}, 422, "a reason is needed"),
        ("quarantine", TEST, HOLD | {"expires_at": -DAY}, 422, "must end in the next"),
        ("quarantine", TEST, HOLD | {"expires_at": 400 * DAY}, 422, "must end in the next"),
        ("quarantine", TEST, HOLD | {"signatures": ["zzz"]}, 422, "does not name one signature"),
        ("quarantine", TEST, HOLD | {"signatures": [""]}, 422, "does not name one signature"),
        ("quarantine", TEST, HOLD | {"signatures": []}, 422, "signatures"),
        ("rename", TEST, {"new_test_id": TEST}, 422, "must differ"),
    ],
)
def test_a_senseless_order_is_refused_and_leaves_no_trace(
    stack, untouched, route, test, fields, status, cause
):
    if "expires_at" in fields:
        fields = fields | {"expires_at": stack.clock() + fields["expires_at"]}

    answer = untouched.order(route, test, **fields)

    assert answer.status_code == status
    assert cause in answer.json()["detail"]
    assert {entry["actor"] for entry in untouched.get("audit")["items"]} == {"flakeband"}


def test_a_policy_takes_effect_on_known_tests_and_loses_nothing(stack, shop):
    attempts = shop.get("summary")["attempts"]

    receipt = shop.push(f'[[tests]]\nmatch = "{TEST}"\nowner = "@cart"\nnever_quarantine = true')

    assert receipt.json() == {"version": 1, "changed": True, "rechecked": 1}
    card = shop.get("test", id=TEST)
    assert (card["quarantined"], card["owner"], card["policy_version"]) == (False, "@cart", 1)
    assert TEST not in shop.get("lists/unowned")
    refused = shop.order("quarantine", TEST, **HOLD | {"expires_at": stack.clock() + DAY})
    assert "never_quarantine" in refused.json()["detail"]

    assert shop.push("[budget]\ngreen = 0.95").json()["rechecked"] == 31
    assert shop.get("test", id=TEST)["quarantined"]
    assert shop.get("test", id=SOUND)["budget"] == pytest.approx(1 - 0.95 ** (1 / 31))
    assert shop.get("summary")["attempts"] == attempts
    assert "never_quarantine" in shop.get("policy", version=1)["text"]


def test_a_new_mode_reaches_gates_and_rechecks_nobody(shop):
    assert shop.push('mode = "observe"\n').json() == {"version": 1, "changed": True, "rechecked": 0}
    assert shop.get("quarantine")["policy"]["mode"] == "observe"
    assert "mode observe" in shop.get("test", id=TEST)["gate"]
    assert not shop.push('\ufeffmode = "observe"\r\n').json()["changed"]


def test_a_bad_policy_names_its_key_and_changes_nothing(untouched):
    answer = untouched.push("[budget]\ngreen = 2")
    assert answer.status_code == 422
    assert "budget.green" in answer.json()["detail"]
    assert untouched.get("policy")["version"] == 0
    assert untouched.ask("policy", version=3).status_code == 404
