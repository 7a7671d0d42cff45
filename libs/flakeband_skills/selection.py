"""Which skills and cases a run takes."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from flakeband.errors import FlakebandError
from flakeband.sidecar.context.change import ChangeReader
from flakeband.sidecar.context.checkout import Checkout
from flakeband.sidecar.context.job import Context
from flakeband.sidecar.settings import Settings
from flakeband_skills.declarations.plans import Skill
from flakeband_skills.declarations.reading import suggestion


def chosen(skills: list[Skill], names: list[str], tags: list[str], ids: list[str]) -> list[Skill]:
    """A name that fits nothing is an error, or a slip would pass for a green run."""
    _known("skill", names, (name for s in skills for name in (s.name, s.folder.name)))
    skills = [s for s in skills if not names or {s.name, s.folder.name} & set(names)]
    cases = [plan.case for skill in skills for plan in skill.plans]
    _known("tag", tags, (tag for case in cases for tag in case.tags))
    _known("case", ids, (case.id for case in cases))
    kept = []
    for skill in skills:
        plans = [p for p in skill.plans if not tags or set(tags) & set(p.case.tags)]
        if plans := [plan for plan in plans if not ids or plan.case.id in ids]:
            kept.append(replace(skill, plans=plans))
    if not kept:
        raise FlakebandError("no case has both that id and that tag")
    return kept


def changed(skills: list[Skill], settings: Settings) -> list[Skill] | None:
    """Those whose files differ from the merge base, or None where git cannot tell."""
    context = Context(settings)
    checkout = context.checkout = Checkout(skills[0].folder.resolve())
    known = (n for n in ("main", "master") if checkout.knows(n) or checkout.knows(f"origin/{n}"))
    trunk = context.ci.trunk or next(known, "main")
    base = settings.base or context.ci.base or trunk
    files = ChangeReader(context, trunk).files
    # On the default branch, `files` are those of the last commit, which may not be all that is new.
    exact = [context.ci.base_commit] if context.ci.base_commit and not settings.base else []
    unmerged = checkout.changed_since([*exact, f"origin/{base}", base])
    if files is None or unmerged is None:
        return None
    files += unmerged
    files += (checkout.git("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")
    paths = [checkout.root / file for file in files if file and "__pycache__" not in file]
    return [skill for skill in skills if _touched(skill, paths)]


def _touched(skill: Skill, paths: list[Path]) -> bool:
    own = {path.resolve() for path in [skill.folder, *skill.needs]}
    return any(own & {path, *path.parents} for path in paths)


def _known(what: str, given: list[str], known: Iterable[str]) -> None:
    known = sorted(set(known))
    if odd := [name for name in given if name not in known]:
        raise FlakebandError(f"no {what} `{odd[0]}`; {suggestion(odd[0], known)}")
