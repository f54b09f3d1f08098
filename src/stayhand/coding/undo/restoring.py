"""Putting back what a copy holds. Nothing here removes anything but a file that it replaces."""

from __future__ import annotations

import os
import shutil
import tarfile
from contextlib import suppress

from stayhand.coding.undo import archive
from stayhand.coding.undo.archive import SavedCommits, SavedStaged
from stayhand.coding.undo.git import Repository
from stayhand.core import places
from stayhand.core.errors import RefusedError


def check_clear(path: str) -> None:
    """Saved paths have no link in them. One that is there by now would lead the file elsewhere."""
    above = next(each for each in places.upward(os.path.dirname(path)) if os.path.lexists(each))
    blocked = not os.path.isdir(above) or os.path.realpath(above) != above
    if blocked or (os.path.isdir(path) and not os.path.islink(path)):
        raise RefusedError(
            "UNDO_FAILED",
            f"{above if blocked else path} is in the way of {path}, so nothing was restored. Move it aside.",
        )


def put_file(tar: tarfile.TarFile, member: tarfile.TarInfo, path: str, folders: dict[str, int]) -> None:
    parent = os.path.dirname(path)
    for folder in reversed([each for each in places.upward(parent) if not os.path.isdir(each)]):
        os.mkdir(folder, 0o700)
        os.chmod(folder, folders[folder] | 0o700)
    draft = os.path.join(parent, f".restoring-{os.urandom(6).hex()}")
    try:
        if member.issym():
            os.symlink(member.linkname, draft)
        else:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                shutil.copyfileobj(archive.content(tar, member), file)
            os.chmod(draft, member.mode)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def put_staged(tar: tarfile.TarFile, saved: SavedStaged) -> None:
    repository, content = Repository(saved["repository"]), archive.content(tar, f"staged{saved['path']}")
    blob = repository.run("hash-object", "-w", "--stdin", stdin=content.read()).decode().strip()
    name = os.path.relpath(saved["path"], repository.top)
    repository.run("update-index", "--add", "--cacheinfo", saved["mode"], blob, name)


def put_commits(tar: tarfile.TarFile, saved: SavedCommits, suffix: str) -> str:
    """Gives the name that the commits now have. A branch that has moved on keeps its own."""
    repository, name, tip = Repository(saved["repository"]), saved["name"], saved["tip"]
    repository.run("index-pack", "--stdin", stdin=archive.content(tar, f"commits/{tip}.pack").read())
    try:
        repository.run("rev-list", "--objects", "--quiet", tip, "--not", "--all")
    except RefusedError:
        raise RefusedError(
            "UNDO_FAILED",
            f"The {saved['kind']} rests on commits that are gone too. Restore newer copies first.",
        ) from None
    if saved["kind"] == "stash":
        if tip not in dict(repository.stashes()):
            repository.run("stash", "store", f"--message={name}", tip)
        return name
    for branch in (name, f"{name}-{suffix}"):
        with suppress(RefusedError):
            _advance(repository, branch, tip)
            return branch
    raise RefusedError("UNDO_FAILED", f"No branch could be made for the commits. Run: git branch NAME {tip}")


def _advance(repository: Repository, branch: str, tip: str) -> None:
    """Make a branch or move it forward. Git refuses whatever would lose a commit or a file."""
    if repository.text("branch", "--show-current").strip() == branch:
        repository.run("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", tip)
    else:
        repository.run("fetch", "--quiet", "--no-write-fetch-head", ".", f"{tip}:refs/heads/{branch}")
