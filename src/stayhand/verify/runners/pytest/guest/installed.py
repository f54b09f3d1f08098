"""Whether the environment that the tests run in already meets a patch's requirements."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ....run.messages import Remark
    from .jobs import Need


def unmet(needs: list[Need], source_has: Callable[[str], bool]) -> Iterator[Remark]:
    for need in needs:
        try:
            if need["kind"] == "dropped":
                message = _still_imported(need["choices"][0], source_has)
            elif any(_is_met(choice, need["kind"] == "optional") for choice in need["choices"]):
                message = ""
            else:
                message = f"asks for {need['choices'][0]}, which the tests did not run with"
        except (ValueError, ImportError):
            message = f"has {need['choices'][0]!r}, which cannot be checked against the environment"
        if message:
            yield {"path": need["path"], "line": 1, "message": message}


def _is_met(text: str, is_optional: bool, extra: str = "") -> bool:
    # pytest depends on it.
    requirement = import_module("packaging.requirements").Requirement(text)
    if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
        return is_optional or bool(extra)
    try:
        version = (
            platform.python_version() if requirement.name == "python" else metadata.version(requirement.name)
        )
    except metadata.PackageNotFoundError:
        return is_optional
    brought = (
        (each for each in metadata.requires(requirement.name) or ())
        if requirement.extras and not extra
        else ()
    )
    has_extras = all(_is_met(each, False, name) for each in brought for name in requirement.extras)
    return has_extras and not requirement.url and requirement.specifier.contains(version, prereleases=True)


def _still_imported(name: str, source_has: Callable[[str], bool]) -> str:
    """The tests ran with a package that the patch takes away."""
    try:
        files = metadata.files(name) or []
    except metadata.PackageNotFoundError:
        return ""
    modules = {file.parts[0].partition(".")[0] for file in files} | {name.replace("-", "_")}
    pattern = rf"(from|import) ({'|'.join(filter(str.isidentifier, modules))})"
    return f"drops {name}, which the source still imports" if source_has(pattern) else ""
