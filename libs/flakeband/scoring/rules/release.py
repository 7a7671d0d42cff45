"""When a quarantine or a probation ends: after a clean streak wherever the test flaked."""

from math import floor, log

from flakeband.policy import Policy, ReleasePolicy
from flakeband.scoring.assessment import Assessment
from flakeband.scoring.history.forgetting import REMEMBERED_RUNS
from flakeband.scoring.history.model import Environment, History
from flakeband.scoring.rules.noise import Noise, noise_rate, pooled
from flakeband.scoring.status import Goal

Goals = dict[str, Goal]


def release_streak(rate: float, policy: ReleasePolicy) -> int:
    """The shortest clean streak that a test still this flaky would hardly ever have."""
    if rate >= 1:
        return policy.min_streak
    if rate <= 0:
        return policy.max_streak
    needed = floor(log(policy.chance) / log(1 - rate)) + 1
    return min(max(needed, policy.min_streak), policy.max_streak)


def clean_streak(env: Environment, goal: Goal) -> int:
    """A failure that is not noise neither lengthens the streak nor ends it."""
    clean = env.default.clean - goal.start.default_clean
    if not goal.default_branch_only:
        clean += env.branches.clean - goal.start.branch_clean
    return max(clean, 0)


def furthest_behind(history: History, goals: Goals) -> tuple[int, int]:
    """The clean streak and its goal, in the environment with most left to do."""
    streaks = [
        (clean_streak(env, goal), goal.needed)
        for name, goal in goals.items()
        if (env := history.environments.get(name))
    ]
    return min(streaks, key=lambda pair: pair[0] - pair[1], default=(0, 0))


def goals_met(found: Assessment, goals: Goals) -> bool:
    """A failure that has just come in is not yet known for noise, so the next pass decides."""
    for name, goal in goals.items():
        env = found.history.environments.get(name)
        if env and clean_streak(env, goal) < goal.needed:
            return False
    return not any(env.failing_at for env in found.findings.facts.environments)


def after_new_flakes(goals: Goals, found: Assessment, policy: Policy, since: int = -1) -> Goals:
    """A flake restarts its environment's streak. One from before `since` does not."""
    for name, noise in found.findings.noise.items():
        last = noise.runs[-1]
        if last.at > (goals[name].since if name in goals else since):
            needed = _needed(noise, found, policy)
            goals = goals | {name: Goal(needed, last.position, last.at, noise.branches_spared)}
    return goals


def starting_now(found: Assessment, at: int, policy: Policy) -> Goals:
    """Goals that only later runs count towards, for every environment that is concerned."""
    goals = {}
    for name in found.findings.noise or found.failing or found.history.environments:
        env = found.history.environments[name]
        if noise := found.findings.noise.get(name):
            needed, spared = _needed(noise, found, policy), noise.branches_spared
        else:
            runs = max(min(env.runs, REMEMBERED_RUNS), 1)
            needed, spared = release_streak((len(env.failures) - 1) / runs, policy.release), False
        goals[name] = Goal(needed, env.position, max(at, env.newest_at), spared)
    return goals


def reconsidered(goals: Goals, found: Assessment, policy: Policy) -> Goals:
    """The same streaks, with the lengths that a new policy asks for."""
    noise, bounds = found.findings.noise, policy.release
    return {
        name: Goal(
            _needed(noise[name], found, policy)
            if name in noise
            else min(max(goal.needed, bounds.min_streak), bounds.max_streak),
            goal.start,
            goal.since,
            goal.default_branch_only,
        )
        for name, goal in goals.items()
    }


def _needed(own: Noise, found: Assessment, policy: Policy) -> int:
    """By the rate as of the last flake, since the streak itself must not lower it.

    One environment may have too few flakes for a rate, so the test's counts if it is higher.
    """
    rates, fewest = [], found.fewest_runs
    for group in [own], found.findings.noise.values():
        total = pooled(noise_rate(each, each.runs[-1].position, 1) for each in group)
        # The runs are counted from one flake to another, so one was certain to be there.
        rates.append((total.hits - 1) / max(total.runs + len(group), fewest * len(group), 1))
    return release_streak(max(rates), policy.release)
