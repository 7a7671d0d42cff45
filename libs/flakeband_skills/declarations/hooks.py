"""Find the function that a case names as its hook."""

import ast
import inspect
import sys
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from flakeband_skills.declarations.plans import Hook, digest


def find_hook(name: str, folders: list[Path]) -> tuple[Hook, list[Path]]:
    """The function, and the files of its module and of what that imports.

    A name is `file.py:function`, `module:function`, `module.function`, or a function of hooks.py.
    """
    place, _, function = name.replace("::", ":").rpartition(":" if ":" in name else ".")
    place = place.replace("\\", "/") or "hooks"
    relative = place if place.endswith(".py") else f"{place.replace('.', '/')}.py"
    folders = [*folders, folders[-1].resolve().parent, Path.cwd()]
    # Appended, so that a user's file never stands in for one of our own imports.
    sys.path += [path for folder in folders if (path := str(folder.resolve())) not in sys.path]
    if file := next((f / relative for f in folders if (f / relative).is_file()), None):
        module = _load(file.resolve(), file.stat().st_mtime_ns)
    elif place.endswith(".py"):
        raise FileNotFoundError(f"no {place} in {folders[0]}")
    else:
        module = import_module(place)
    if not callable(hook := getattr(module, function, None)):
        raise LookupError(f"{place} has no function `{function}`")
    used = [module, *map(inspect.getmodule, list(vars(module).values()))]
    files = [Path(own) for one in used if (own := getattr(one, "__file__", None))]
    return hook, [*files, *_imported(files[:1], [folder.resolve() for folder in folders])]


def _imported(files: list[Path], folders: list[Path]) -> list[Path]:
    """The files under the folders that these import, however indirectly."""
    found = list(files)
    for file in found:  # it grows
        for name, level in _imports(file, file.stat().st_mtime_ns):
            homes = file.parents[level - 1 : level] if level else [file.parent, *folders]
            stems = [home.joinpath(*name.split(".")) for home in homes]
            paths = {path for s in stems for path in (Path(f"{s}.py"), s / "__init__.py")}
            found += [path for path in paths if path.is_file() and path not in found]
    return found


@cache
def _imports(file: Path, modified: int) -> list[tuple[str, int]]:
    """Each name that may be a module, with the number of dots before it."""
    names: list[tuple[str, int]] = []
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            names += [(alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [(f"{node.module or ''}.{a.name}", node.level) for a in node.names]
            names.append((node.module or "__init__", node.level))
    return names


@cache
def _load(file: Path, modified: int) -> ModuleType:
    """Under a name of its own, since every skill may have a hooks.py."""
    spec = spec_from_file_location(f"skill_hooks_{digest([str(file), modified])[:12]}", file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
