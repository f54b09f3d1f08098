"""The project's own Node and `node_modules`: finding them, lending them to a copy, and what they do not meet."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.git import Repository
from stayhand.verify.runners.node.manifest import Manifest
from stayhand.verify.runners.node.projects import Project, upwards

# Written by the runners, and so never shared with the repository.
_CACHES = (".vite", ".vite-temp", ".vitest", ".cache", ".tmp")
_MARKS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_OLDEST = {"vitest": 1, "jest": 27}


def node() -> str:
    if found := shutil.which("node"):
        return found
    raise InputError(
        "NO_NODE", "The tests need Node, and there is no `node` on PATH. Install Node 18 or later."
    )


def read(path: str) -> bytes:
    """Nothing, for a file that is not there."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


class Installation:
    def __init__(self, repository: Repository, packages: Iterable[str]) -> None:
        """A worktree with no `node_modules` of its own uses the main checkout's."""
        # The innermost first, since a worktree may lie inside the main checkout.
        self._checkouts = sorted({repository.top, *repository.checkouts}, key=len, reverse=True)
        self.folders: dict[str, str] = {}
        for folder in {above for package in packages for above in upwards(package)}:
            places = (
                os.path.join(top, folder, "node_modules") for top in (repository.top, repository.checkouts[0])
            )
            if place := next(filter(os.path.isdir, places), None):
                self.folders[folder] = os.path.realpath(place)

    def find(self, name: str, folder: str) -> str | None:
        """Where the package is that code in this folder would get."""
        places = (
            os.path.join(self.folders[above], name) for above in upwards(folder) if above in self.folders
        )
        return next((os.path.realpath(place) for place in places if os.path.isdir(place)), None)

    def version(self, name: str, folder: str) -> str | None:
        place = self.find(name, folder)
        return place and str(Manifest(read(os.path.join(place, "package.json"))).fields.get("version", ""))

    def check(self, project: Project) -> None:
        where = visible(project.folder or "the repository")
        if not any(above in self.folders for above in upwards(project.folder)):
            raise InputError(
                "NO_NODE_MODULES",
                f"There is no node_modules for {where}, and Stayhand installs nothing. Run `npm install`, or "
                "your package manager's like. With Yarn, set `nodeLinker: node-modules`.",
            )
        version = self.version(project.kind, project.folder)
        major = (version or "").partition(".")[0]
        if version is None or (major.isdigit() and int(major) < _OLDEST[project.kind]):
            found = f"{project.kind} {visible(version)}" if version else f"no {project.kind}"
            raise InputError(
                "NO_NODE_MODULES",
                f"The node_modules of {where} has {found}. Install {project.kind} {_OLDEST[project.kind]} or "
                "later there, with the other devDependencies.",
            )

    @property
    def marks(self) -> list[str]:
        """The files that a package manager writes whenever it installs."""
        return [os.path.join(folder, name) for folder in self.folders.values() for name in _MARKS]

    def in_checkout(self, path: str) -> str | None:
        """A real path as it is from the top, if it is one of the repository's own files or folders."""
        top = next((top for top in self._checkouts if (path + os.sep).startswith(top + os.sep)), None)
        inner = None if top is None else path[len(top) + 1 :]
        return None if inner is None or "node_modules" in inner.split(os.sep) else inner

    def lend(self, tree: str) -> None:
        """Give a copy folders of links, in which a link to a package of the repository leads into the copy."""
        for folder, source in self.folders.items():
            target = os.path.join(tree, folder, "node_modules")
            if os.path.realpath(os.path.dirname(target)) != os.path.normpath(os.path.dirname(target)):
                continue
            if os.path.islink(target):
                os.unlink(target)
            # The folder may be gone from this tree, or be tracked.
            with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
                self._link(source, target, tree)

    def _link(self, source: str, target: str, tree: str) -> None:
        os.mkdir(target)
        for entry in os.scandir(source):
            place = os.path.join(target, entry.name)
            if entry.name.startswith("@") or entry.name == ".bin":
                self._link(entry.path, place, tree)
            elif entry.name not in _CACHES:
                inner = self.in_checkout(os.path.realpath(entry.path)) if entry.is_symlink() else None
                os.symlink(entry.path if inner is None else os.path.join(tree, inner), place)
