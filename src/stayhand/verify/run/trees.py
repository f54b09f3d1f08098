"""The temporary trees that tests run in: the baseline's or the patch's code, under either one's tests."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.git import LINK, PROGRAM, SUBMODULE, Entry, git
from stayhand.verify.patch import worktree
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.patch.roles import ORACLE_ROLES

# Ignored data is copied, so that tests cannot write to the repository through it. Past these it is linked.
MAX_COPIED_FILES = 5_000
MAX_COPIED_BYTES = 256 * 1024 * 1024
# An ignored test is neither the baseline's nor the patch's, and merely collecting it could change results.
_LEFT_OUT = re.compile(
    r"\.git|conftest\.py|test_.*\.py|.*_test\.py|.*\.(test|spec)\.[cm]?[jt]sx?|__(tests|mocks)__"
)
_LINKED = ("node_modules", ".tox", ".nox")

Side = Literal["baseline", "oracle", "patch", "proof", "hidden"]


class Trees(NamedTuple):
    baseline: str  # The baseline's code and tests.
    oracle: str  # The patch's code, the baseline's tests.
    patch: str  # The patch's code and tests.
    proof: str  # The baseline's code, the patch's tests.
    hidden: str  # As the oracle, for the hidden tests. Empty if there are none.


def place(workspace: str, side: str, top: str) -> str:
    """The folder keeps the repository's name, which imports and tests can depend on."""
    return os.path.join(workspace, side, os.path.basename(top) or "repository")


def build(patch: Patch, check: Callable[[], None], with_hidden: bool) -> Trees:
    """Lay out every tree that differs from another, before any test can dirty the snapshot."""
    workspace, changes = os.path.dirname(os.path.dirname(patch.snapshot)), list(patch.changes.values())
    tests = [change for change in changes if is_oracle(change)]
    code = [change for change in changes if not is_oracle(change)]

    def lay_out(side: str, reverted: list[Change]) -> str:
        tree = place(workspace, side, patch.repository.top)
        _copy(patch, tree, reverted, check)
        _furnish(patch, tree, side in ("baseline", "proof"))
        return tree

    baseline = lay_out("baseline", changes)
    oracle = lay_out("oracle", tests) if tests else patch.snapshot
    proof = lay_out("proof", code) if tests and patch.having("source", "other") else baseline
    hidden = lay_out("hidden", tests) if with_hidden else ""
    _furnish(patch, patch.snapshot, False)
    return Trees(baseline, oracle, patch.snapshot, proof, hidden)


def is_oracle(change: Change) -> bool:
    return change.role in ORACLE_ROLES or (change.role == "docs" and b">>> " in change.old)


def _copy(patch: Patch, tree: str, reverted: list[Change], check: Callable[[], None]) -> None:
    wanted: dict[str, tuple[Entry | None, bytes | None]] = {
        path: (entry, None) for path, entry in patch.files.items()
    }
    wanted |= {change.path: (change.before, change.old) for change in reverted}
    os.makedirs(tree)
    folders = {tree}
    # Links last, so that nothing is ever written through one.
    for path, (entry, data) in sorted(
        wanted.items(), key=lambda item: bool(item[1][0] and item[1][0].mode == LINK)
    ):
        if entry is None or entry.mode == SUBMODULE:
            continue
        check()
        source, target = os.path.join(patch.snapshot, path), os.path.join(tree, path)
        # A file of one side can stand where the other has a folder. The tests then say what that breaks.
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            if (folder := os.path.dirname(target)) not in folders:
                if not stays_inside(folder, tree):
                    continue
                os.makedirs(folder, exist_ok=True)
                folders.add(folder)
            if entry.mode == LINK:
                os.symlink(os.readlink(source) if data is None else os.fsdecode(data), target)
            elif data is None:
                shutil.copyfile(source, target)
            else:
                with open(target, "wb") as file:
                    file.write(data)
            if entry.mode == PROGRAM:
                os.chmod(target, 0o755)


def write(tree: str, path: str, data: bytes) -> None:
    """Never through a link, which a test may have left there."""
    target = os.path.join(tree, path)
    if not stays_inside(os.path.dirname(target), tree):
        raise InputError(
            "BAD_INPUT", f"The folder of {visible(path)} is a link out of the repository. Make it a folder."
        )
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(target)
    with open(target, "xb") as file:
        file.write(data)


@contextmanager
def put_back(change: Change, tree: str) -> Iterator[None]:
    """Give a tree the baseline's version of one file for a while."""
    target = os.path.join(tree, change.path)
    aside = os.path.join(os.path.dirname(tree), "aside")
    with suppress(FileNotFoundError):
        os.rename(target, aside)
    if change.before or change.renamed_from:
        write(tree, change.path, change.former)
        os.chmod(target, 0o755)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(target)
        with suppress(FileNotFoundError):
            os.rename(aside, target)


def stays_inside(folder: str, tree: str) -> bool:
    return (os.path.realpath(folder) + os.sep).startswith(tree + os.sep)


def _furnish(patch: Patch, tree: str, is_baseline: bool) -> None:
    """Add what a checkout has besides its files: ignored data, and a `.git` of its own."""
    repository = patch.repository
    copier = _Copier(repository.checkouts)
    sources = patch.borrowed | {path: os.path.join(repository.top, path) for path in patch.ambient}
    # Single files first: a generated module matters more than a large folder.
    for path in sorted(sources, key=lambda path: path.endswith("/")):
        target = os.path.join(tree, path.rstrip("/"))
        if stays_inside(os.path.dirname(target), tree):
            with suppress(OSError):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                copier.copy(sources[path].rstrip("/"), target)
    for path, entry in patch.files.items():
        if entry.mode == LINK:
            _repoint(os.path.join(tree, path), os.path.join(repository.top, path), repository.top, tree)
    _add_git(patch, tree, is_baseline)


def _repoint(link: str, original: str, top: str, tree: str) -> None:
    """Make a link that leaves the tree, or names the repository in full, lead to the matching place."""
    if os.path.islink(link) and not stays_inside(link, tree) and stays_inside(os.path.dirname(link), tree):
        goal = os.path.realpath(os.path.join(os.path.dirname(original), os.readlink(link)))
        os.unlink(link)
        os.symlink(tree + goal[len(top) :] if stays_inside(goal, top) else goal, link)


class _Copier:
    def __init__(self, checkouts: list[str]) -> None:
        self.checkouts = checkouts
        self.files, self.bytes = MAX_COPIED_FILES, MAX_COPIED_BYTES

    def copy(self, source: str, target: str) -> None:
        name, status = os.path.basename(source), os.lstat(source)
        is_folder = stat.S_ISDIR(status.st_mode)
        taken = os.path.islink(target) or (os.path.exists(target) and not is_folder)
        if taken or worktree.is_litter(name) or _LEFT_OUT.fullmatch(name) or source in self.checkouts:
            return
        self.files -= 1
        too_much = self.files < 0 or status.st_size > self.bytes // 4
        if too_much or stat.S_ISLNK(status.st_mode) or name in _LINKED or worktree.is_environment(source):
            os.symlink(source, target)
        elif is_folder:
            os.makedirs(target, exist_ok=True)
            for child in os.listdir(source):
                with suppress(OSError):
                    self.copy(os.path.join(source, child), os.path.join(target, child))
        elif stat.S_ISREG(status.st_mode):
            self.bytes -= status.st_size
            shutil.copy2(source, target)


def _add_git(patch: Patch, tree: str, is_baseline: bool) -> None:
    """Its own refs and index over the repository's objects, so that a test may even commit."""
    repository, folder = patch.repository, os.path.join(tree, ".git")
    os.makedirs(os.path.join(folder, "objects", "info"))
    for origin in dict.fromkeys((repository.common_dir, repository.git_dir)):
        for name in os.listdir(origin):
            source, target = os.path.join(origin, name), os.path.join(folder, name)
            with suppress(OSError):
                if name in ("refs", "reftable", "info"):
                    shutil.copytree(source, target, dirs_exist_ok=True)
                elif name in ("HEAD", "index", "config", "packed-refs", "shallow") or name.startswith(
                    "sharedindex."
                ):
                    shutil.copy2(source, target)
    with open(os.path.join(folder, "objects", "info", "alternates"), "wb") as file:
        file.write(os.fsencode(os.path.join(repository.common_dir, "objects")) + b"\n")
    with open(os.path.join(folder, "config"), "ab") as file:
        file.write(b"\n[core]\n\tbare = false\n\tworktree = ..\n\tfsmonitor = false\n")
    if is_baseline and patch.baseline.ref != "HEAD":
        git(tree, "-c", f"core.hooksPath={os.devnull}", "update-ref", "HEAD", patch.baseline.commit)
        git(tree, "-c", f"core.hooksPath={os.devnull}", "read-tree", patch.baseline.commit)


def remove(workspace: str) -> None:
    """Also what a test left read-only."""
    shutil.rmtree(workspace, ignore_errors=True)
    if os.path.exists(workspace):
        for folder, names, _ in os.walk(workspace):
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path):
                    with suppress(OSError):
                        os.chmod(path, 0o700)
        shutil.rmtree(workspace, ignore_errors=True)
