"""Run the cases that flipped once more, to rule out chance."""

from pathlib import Path

from msgspec.structs import replace

from flakeband.errors import FlakebandError
from flakeband_skills.declarations.skills import load_skills
from flakeband_skills.results import CaseResult
from flakeband_skills.runner.real import Real
from flakeband_skills.runner.sampling import Runner


def rerun(flipped: list[CaseResult], folder: Path, concurrency: int) -> dict[str, CaseResult]:
    """The new results, by name. One that met an outage clears nothing, and is left out."""
    skills = []
    for skill in load_skills(folder):
        if own := {case.id: case.snapshot for case in flipped if case.skill == skill.name}:
            ran = next(iter(own.values()))
            if ran.data_version != skill.data_version:
                raise FlakebandError(f"{skill.folder}: its prompt or tools are not the candidate's")
            skill.file.model, skill.file.temperature = ran.model, ran.temperature
            skills.append(replace(skill, plans=[p for p in skill.plans if p.case.id in own]))
    runner = Runner(Real(), "real", concurrency, samples=3)
    results = runner.run(skills)
    if runner.stopped_by:
        raise SystemExit(128 + runner.stopped_by)
    return {case.name: case for case in results if case.fail_reason != "ENV_ERR"}
