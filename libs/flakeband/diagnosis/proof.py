"""How many clean runs show that a flake is fixed, and how sure they make it."""

from math import ceil, log

from flakeband.events import Investigation, Rate, Scorecard

# The chance, at most, that a test which still flakes gets through a proof.
CHANCE = 0.01
_FEWEST_RUNS = 10


def known_rate(card: Scorecard) -> float:
    """The low end of its interval: a rate that was overrated would make a proof too short."""
    return max(card.noise.low, card.flake_rate.low)


def runs_to_prove(rate: float) -> int:
    return max(_FEWEST_RUNS, ceil(log(CHANCE) / log(1 - min(rate, 0.99))))


def sureness(rate: float, clean_runs: int) -> float:
    """The chance that a test which still failed at this rate would have shown it."""
    return 1 - (1 - rate) ** clean_runs


def rate_sentence(seen: Rate) -> str:
    if not seen.runs:
        return "It never ran."
    interval = f"95% interval {seen.low:.1%} to {seen.high:.1%}"
    return f"It failed {seen.hits:,} of {seen.runs:,} runs: {seen.rate:.1%} ({interval})."


def proof_sentence(seen: Rate, rate: float, how: str) -> str:
    if seen.hits:
        return f"Not fixed: it failed {seen.hits:,} of {seen.runs:,} runs {how}."
    sure = sureness(rate, seen.runs)
    word = (
        "Proven" if sure >= 1 - CHANCE else f"Not proven, which takes {runs_to_prove(rate):,} runs"
    )
    return (
        f"{word}: it passed all {seen.runs:,} runs {how}. At its known rate of at least "
        f"{rate:.1%}, it would have failed with a chance of {min(sure, 0.999):.1%}."
    )


def proof_of_verdict(
    card: Scorecard, proof: Investigation | None, failed_at: list[int]
) -> str | None:
    """What stands behind a `fixed` verdict. A failure since the proof voids it."""
    if proof and not proof.failures and any(at > proof.at for at in failed_at):
        return "No proof: it has failed since it was last stressed."
    if proof:
        return proof.sentence
    if card.verdict and card.verdict.verdict == "fixed":
        return "No proof of the fix. `flakeband stress --prove-fix TEST -- COMMAND` makes one."
    return None
