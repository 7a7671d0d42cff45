"""Naming the test that breaks another, by halving the tests that came before."""

from flakeband.reruns.model import Step, Suspect


def narrow_down(suspect: Suspect) -> Step | str | None:
    """The next step, the test's name, or None if no single test breaks it."""
    candidates = suspect.before
    while len(candidates) > 1:
        half = len(candidates) // 2
        step = Step("in_order", candidates[:half])
        if not (statuses := suspect.statuses(step)):
            return step
        candidates = candidates[:half] if statuses[0] == "fail" else candidates[half:]
    step = Step("in_order", candidates)
    statuses = suspect.statuses(step)
    if set(statuses) - {"fail"}:
        return None
    return candidates[0] if len(statuses) >= suspect.policy.reruns.in_order else step
