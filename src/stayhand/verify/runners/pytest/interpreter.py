"""The project's own Python, and the environment that its tests run in."""

from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.run import command

VARIABLE = "STAYHAND_VERIFY_PYTHON"
# These would narrow the run, or belong to an outer one.
_WITHHELD = (
    "PYTEST_ADDOPTS",
    "PYTEST_CURRENT_TEST",
    "PYTEST_XDIST_",
    "COV_CORE_",
    "COVERAGE_PROCESS_",
    "PYTHONOPTIMIZE",
    "PYTHONINSPECT",
)


def _in_environment(folder: str) -> str | None:
    places = (os.path.join(folder, "bin", "python"), os.path.join(folder, "Scripts", "python.exe"))
    return next((place for place in places if os.path.isfile(place)), None)


def find(chosen: str | os.PathLike[str] | None, folders: list[str]) -> str:
    """The one that was named, else an environment in one of these folders, else the active one."""
    if name := os.path.expanduser(os.fspath(chosen or os.environ.get(VARIABLE, "").strip())):
        found = _in_environment(name) or shutil.which(name)
        if not found:
            raise InputError(
                "NO_PYTHON", f"There is no Python at {visible(name)}. Give the project's interpreter."
            )
        # Not resolved: an environment's interpreter is a link, and works only under its own name.
        return os.path.abspath(found)
    environments = [os.path.join(folder, name) for folder in folders for name in (".venv", "venv")]
    environments += filter(None, [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")])
    for environment in environments:
        if found := _in_environment(environment):
            return os.path.abspath(found)
    on_path = shutil.which("python") or shutil.which("python3")
    return sys.executable if find_spec("pytest") or not on_path else on_path


def environment(python: str, guest_home: str) -> dict[str, str]:
    env = command.environment(*_WITHHELD)
    paths = [os.path.abspath(path) for path in env.get("PYTHONPATH", "").split(os.pathsep) if path]
    return env | {
        "PYTHONPATH": os.pathsep.join([guest_home, *paths]),
        "PATH": os.pathsep.join([os.path.dirname(python), env.get("PATH", os.defpath)]),
        "PYTHONDONTWRITEBYTECODE": "1",
        # Test ids made from a set must come out alike on both sides.
        "PYTHONHASHSEED": env.get("PYTHONHASHSEED", "") if env.get("PYTHONHASHSEED", "").isdigit() else "0",
    }


def places(python: str) -> list[str]:
    """Where an interpreter's programs and packages may lie, for a sandbox to keep in view."""
    found = [
        python,
        *(path for name in ("PATH", "PYTHONPATH") for path in os.environ.get(name, "").split(os.pathsep)),
    ]
    for entry in Path(python).parent.parent.glob("lib/python*/site-packages/*"):
        if entry.is_symlink():
            found.append(str(entry))
        elif entry.suffix == ".pth":
            found += entry.read_text(errors="replace").splitlines()
    return [path for path in found if os.path.isabs(path)]
