"""The order-lookup example, and its recording of SmolLM2-135M-Instruct."""

from tests.skills.stage import EXAMPLE, kinds, run


def test_every_case_is_wired_in_both_languages_and_three_phrasings():
    results = run(EXAMPLE, source="mock")
    situations = ("missing_order_number", "happy_path", "tool_error", "clarification")
    assert {name: case["phrasings"] for name, case in results.items()} == {
        f"{situation}_{language}": ["pass"] * 3
        for situation in situations
        for language in ("en", "zh")
    }


def test_the_recording_replays_and_says_why_each_case_failed(endpoint):
    results = run(EXAMPLE, source="recorded")

    assert {name: kinds(case) for name, case in results.items()} == {
        "clarification_en": ["missing_fact", "tool_not_called", "not_carried"],
        "happy_path_en": ["tool_not_called", "missing_fact"],
        "missing_order_number_en": ["missing_fact"],
        "tool_error_en": ["tool_not_called", "missing_fact"],
    } | {name: ["cut_off"] for name in results if name.endswith("_zh")}
    assert (
        'phrasing 3: forbidden_fact: expected the reply not to state "arrived", '
        'but it said: "Yes, order B2077 arrived." (3 of 3 samples)'
    ) in results["tool_error_en"]["reasons"]
    assert "not_recorded" not in str(results)
    assert endpoint.requests == []
