"""Nothing is installed for a run, so a change of dependencies is tested only if `node_modules` has it already."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.run.messages import Remark
from stayhand.verify.runners.node import installed, manifest
from stayhand.verify.runners.node.installed import Installation
from stayhand.verify.runners.node.manifest import Manifest

_UNCHECKED = "changes dependencies in a way that cannot be checked against node_modules"
_BOUND = re.compile(r"(\^|~|[<>]=?|=|)v?(\d+(?:\.\d+){0,2})(?:\.[x*])*")


def unmet(patch: Patch, installation: Installation, is_imported: Callable[[str, str], bool]) -> list[Remark]:
    """`is_imported` says whether the source in a folder imports a package."""
    found: list[Remark] = []
    for change in patch.concerning("dependencies"):
        folder, name = os.path.split(change.path)
        if name == "package.json":
            messages = [*_of_manifest(change, installation, is_imported)]
        elif name in ("package-lock.json", "npm-shrinkwrap.json"):
            messages = [*_of_lock(change, installation)]
        elif name == "pnpm-lock.yaml" and folder in installation.folders:
            # pnpm keeps a copy of the lock file that it installed from.
            kept = installed.read(os.path.join(installation.folders[folder], ".pnpm", "lock.yaml"))
            messages = (
                [] if kept.split() == change.new.split() else ["is not what node_modules was installed from"]
            )
        else:
            messages = [_UNCHECKED]
        found += [{"path": change.path, "line": 1, "message": message} for message in messages]
    return found


def _of_manifest(
    change: Change, installation: Installation, is_imported: Callable[[str, str], bool]
) -> Iterator[str]:
    folder, before, after = os.path.dirname(change.path), Manifest(change.old), Manifest(change.new)
    for key in filter(manifest.is_about_installing, manifest.changed_keys(before, after)):
        if key not in manifest.REQUIRED:
            yield _UNCHECKED
            continue
        for name, wanted in after.table(key).items() - before.table(key).items():
            version = installation.version(name, folder)
            if version is None or not (wanted.startswith("workspace:") or satisfies(version, wanted)):
                yield f"needs {name} {wanted}, and node_modules has {version or 'none'}"
    shipped = {name for key in manifest.REQUIRED if key != "devDependencies" for name in after.table(key)}
    for name in before.table("dependencies").keys() - shipped:
        if is_imported(name, folder):
            yield f"drops {name}, which the source imports"


def _of_lock(change: Change, installation: Installation) -> Iterator[str]:
    before, after = (Manifest(data).fields.get("packages") for data in (change.old, change.new))
    if not isinstance(after, dict) or not all(isinstance(entry, dict) for entry in after.values()):
        yield _UNCHECKED
        return
    for place, entry in after.items():
        home, is_installed, name = place.partition("node_modules/")
        if (
            is_installed
            and not entry.get("link")
            and not (isinstance(before, dict) and before.get(place) == entry)
        ):
            version = installation.version(name, os.path.join(os.path.dirname(change.path), home).rstrip("/"))
            if version != entry.get("version") and not (version is None and entry.get("optional")):
                yield f"needs {name} {entry.get('version')}, and node_modules has {version or 'none'}"


def satisfies(version: str, wanted: str) -> bool:
    """By npm's ranges of plain versions. Any other kind, such as a tag or an address, is not known to be met."""
    if version == wanted or wanted in ("", "*", "x"):
        return True
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        return False
    have = tuple(map(int, version.split(".")))
    choices = (re.sub(r"(?<=[<>=~^])\s+", "", choice).split() for choice in wanted.split("||"))
    return any(bounds and all(_is_within(have, bound) for bound in bounds) for bounds in choices)


def _is_within(have: tuple[int, ...], bound: str) -> bool:
    if not (found := _BOUND.fullmatch(bound)):
        return False
    sign, least = found[1], tuple(map(int, found[2].split(".")))
    have = have[: len(least)]
    if sign in ("^", "~"):
        fixed = 2 if sign == "~" else next((place for place, number in enumerate(least, 1) if number), 3)
        return have >= least and have[:fixed] == least[:fixed]
    return ("<" if have < least else ">" if have > least else "=") in (sign or "=")
