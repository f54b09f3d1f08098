"""Looking at the code on this machine: which worktree, which baseline, and what the tree holds now."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest, sha256
from typing import TypedDict

from stayhand.core import places
from stayhand.core.errors import InputError
from stayhand.tasks.fields import VERIFY
from stayhand.tasks.views import ProofTerms

BASE_REF = "STAYHAND_BASE_REF"
MAX_FILES = 100_000
_NOT_CONTENT = (places.STORE_FOLDER, "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


class Seen(TypedDict, total=False):
    """What the caller saw where the code is. The store never looks at a file."""

    worktree: str
    baseline: str | None
    tree: str
    elsewhere: bool  # the task's worktree is not on the caller's machine


def worktree_of(root: str, folder: str) -> str | None:
    """The project's own folder in the checkout that `folder` is in. None if that is no part of the project."""
    try:
        folder = os.path.realpath(folder, strict=True)
    except OSError:  # such as a worktree that has been removed
        return None
    if root == places.default_root():  # it serves every folder that is in no project
        return None if places.find_root(folder) else places.git_top(folder) or folder
    return next(
        (each for each in places.upward(folder) if root in (each, places.in_main_checkout(each))), None
    )


def nearest_worktree(root: str, folders: Iterable[str]) -> str:
    """The first linked worktree that one of the folders is in, or else the project's own folder."""
    return (
        next((found for each in folders if (found := worktree_of(root, each)) not in (None, root)), None)
        or root
    )


def _git(worktree: str, *args: str) -> str | None:
    """What git prints, or None if it has no answer: no repository, no commit, no such ref."""
    if places.git_top(worktree) is None:
        return None
    from stayhand.verify.git import Repository

    with suppress(InputError):
        return Repository(worktree).text(*args).strip()
    return None


def commit_of(worktree: str, ref: str) -> str | None:
    return _git(worktree, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def at_start(worktree: str) -> Seen:
    """Where a task is being started, and the commit to pin: HEAD, or where it left the operator's pinned ref."""
    head = commit_of(worktree, "HEAD")
    if not (ref := os.environ.get(BASE_REF)) or head is None:
        return {"worktree": worktree, "baseline": head}
    if (base := commit_of(worktree, ref)) is None:
        raise InputError("UNKNOWN_REF", f"{BASE_REF} names no commit in {worktree}. Correct it, or unset it.")
    return {"worktree": worktree, "baseline": _git(worktree, "merge-base", "HEAD", base) or base}


def as_it_stands(root: str, task: ProofTerms, otherwise: str | None = None) -> Seen:
    """The tree that a task's proof is about. `otherwise` serves a task that is tied to no worktree here."""
    worktree = task["worktree"]
    # The path may come from another machine, so it counts only if it is one of this project's own.
    if worktree is None or worktree_of(root, worktree) != worktree:
        if otherwise is None or (worktree is not None and task["claim"]):
            return {"elsewhere": True}
        worktree = otherwise
    if task["baseline"] is None:
        # Pinned this late, it would make a command's committed work look like an empty patch.
        baseline = at_start(worktree)["baseline"] if task["proof"] == VERIFY else None
    else:
        baseline = (
            _rebased(worktree, task["baseline"], task["settings"].get("base_branch")) or task["baseline"]
        )
    return {"worktree": worktree, "baseline": baseline, "tree": tree_hash(worktree)}


def _rebased(worktree: str, pinned: str, branch: str | None) -> str | None:
    """The later commit of the base branch that the work has been rebased onto, if there is one.

    A commit made on the base branch itself also moves the point where the two meet, so that alone is not
    enough: the worktree's reflog must show a rebase onto that very commit.
    """
    ref = branch or os.environ.get(BASE_REF) or "refs/remotes/origin/HEAD"
    base = commit_of(worktree, ref)
    if base is None or (onto := _git(worktree, "merge-base", "HEAD", base)) in (None, pinned):
        return None
    names = (_git(worktree, "rev-parse", "--symbolic-full-name", name) for name in ("HEAD", ref))
    if len(set(names)) == 1 or _git(worktree, "merge-base", pinned, onto or "") != pinned:
        return None
    log = _git(worktree, "reflog", "--format=%H %gs", "--max-count=10000") or ""
    steps = [
        line.partition(" ")[2].partition(":")[0] for line in log.splitlines() if line.startswith(f"{onto} ")
    ]
    return (
        onto if any(step.endswith("(start)") or step.startswith("pull --rebase") for step in steps) else None
    )


def tree_hash(worktree: str) -> str:
    if places.git_top(worktree):
        from stayhand.verify.api import tree_hash as of_repository

        return of_repository(worktree)
    try:
        return _folder_hash(worktree)
    except OSError as error:
        raise InputError(
            "BAD_INPUT", f"Cannot read {error.filename}: {error.strerror}. A proof covers every file."
        ) from None


def _folder_hash(top: str) -> str:
    """For a project that is not in git: every file but caches, virtual environments and Stayhand's own."""
    whole, count, home = sha256(), 0, places.home()
    for folder, inner, files in os.walk(top, onerror=_raise):
        paths = {name: os.path.join(folder, name) for name in (*inner, *files)}
        links = [name for name in inner if os.path.islink(paths[name])]
        inner[:] = sorted(
            name
            for name in inner
            if name not in _NOT_CONTENT
            and paths[name] != home
            and not os.path.exists(f"{paths[name]}/pyvenv.cfg")
        )
        if (count := count + len(files)) > MAX_FILES:
            raise InputError(
                "TOO_LARGE", f"{top} has over {MAX_FILES:,} files. Use git, and ignore what is built."
            )
        for path in sorted(paths[name] for name in (*files, *links)):
            whole.update(os.fsencode(os.path.relpath(path, top)) + b"\0" + _content(path) + b"\0")
    return whole.hexdigest()


def _content(path: str) -> bytes:
    if os.path.islink(path):
        return b"link " + os.fsencode(os.readlink(path))
    if not os.path.isfile(path):  # reading a pipe would never end
        return b"special"
    with open(path, "rb") as file:
        return (
            b"%o " % (os.fstat(file.fileno()).st_mode & 0o100)
            + file_digest(file, "sha256").hexdigest().encode()
        )


def _raise(error: OSError) -> None:
    raise error
