"""Reading a git repository. Nothing here writes to it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import visible

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
# Git sets these for its hooks, and they would point every command, and the tests, at the real repository.
_LOCATIONS = ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX", "DIFF_OPTS")


class Entry(NamedTuple):
    """One file of a tree, as git would store it."""

    mode: str
    blob: str


def environment() -> dict[str, str]:
    hidden = {f"GIT_{name}" for name in _LOCATIONS}
    return {name: value for name, value in os.environ.items() if name not in hidden}


def git(folder: str, *args: str, stdin: bytes = b"", allow: tuple[int, ...] = (0,)) -> bytes:
    # A replacement object would let the patch's author rewrite a pinned commit.
    command = ["git", "--no-replace-objects", "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, env=environment())
    except FileNotFoundError:
        raise InputError("GIT_FAILED", "git is not on the PATH. Install it.") from None
    if done.returncode not in allow:
        complaint = visible(done.stderr.decode(errors="replace").strip()[:500])
        raise InputError("GIT_FAILED", f"`git {args[0]}` failed: {complaint}. Check the repository.")
    return done.stdout


def split(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def join(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Repository:
    """The checkout that holds a path."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name = os.path.expanduser(os.fspath(path) or ".")
        if not os.path.exists(name):
            raise InputError(
                "NOT_A_REPOSITORY", f"There is no {visible(name)}. Give a path in a git repository."
            )
        self.start = os.path.realpath(name if os.path.isdir(name) else os.path.dirname(name) or ".")
        questions = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
        try:
            answers = os.fsdecode(git(self.start, "rev-parse", *questions)).splitlines()
        except InputError as error:
            if "not a git repository" not in error.message and "work tree" not in error.message:
                raise
            raise InputError(
                "NOT_A_REPOSITORY",
                f"{visible(self.start)} is not inside a git repository. Run `git init` there and commit a baseline.",
            ) from None
        if len(answers) != len(questions):
            raise InputError("BAD_INPUT", "The repository's path holds a line break. Rename the folder.")
        self.top, self.git_dir, self.common_dir = (
            os.path.realpath(os.path.join(self.start, answer)) for answer in answers[:3]
        )
        self.hash_name = answers[3]

    def text(self, *args: str) -> str:
        return os.fsdecode(git(self.top, *args)).strip()

    def commit(self, ref: str) -> str:
        found = self._resolve(ref)
        if found:
            return found
        if not self._resolve("HEAD") and not self.text("rev-list", "--all", "--max-count=1"):
            raise InputError("NO_COMMITS", f"{visible(self.top)} has no commits. Commit a baseline first.")
        raise InputError(
            "UNKNOWN_REF",
            f"The ref '{visible(ref[:200])}' is unknown here. Give a branch, a tag or a commit; "
            "in a shallow clone, fetch it first.",
        )

    def _resolve(self, ref: str) -> str:
        if ref.startswith(("-", "^")) or not ref.isprintable() or len(ref) > 1000:
            return ""
        return (
            git(self.top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}", allow=(0, 1, 128))
            .decode()
            .strip()
        )

    def tree(self, commit: str) -> dict[str, Entry]:
        entries = {}
        for line in split(git(self.top, "ls-tree", "-r", "-z", "--full-tree", commit)):
            facts, _, path = line.partition("\t")
            mode, _, blob = facts.split()
            if {"..", ".git", ""} & set(path.lower().split("/")):
                raise InputError(
                    "BAD_INPUT", f"The baseline holds the unsafe path {visible(path)}. Use another."
                )
            entries[path] = Entry(mode, blob)
        return entries

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Contents exactly as committed, which `git archive` would not give."""
        names = list(dict.fromkeys(blobs))
        output = git(self.top, "cat-file", "--batch", stdin="\n".join(names).encode()) if names else b""
        contents, at = {}, 0
        for name in names:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise InputError("GIT_FAILED", f"The baseline's object {name} is missing. Fetch it.")
            contents[name] = output[start : start + int(size)]
            at = start + int(size) + 1
        return contents

    @cached_property
    def checkouts(self) -> list[str]:
        """The main checkout, then each linked worktree."""
        if not os.path.isdir(os.path.join(self.common_dir, "worktrees")):
            return [self.top]
        lines = self.text("worktree", "list", "--porcelain").splitlines()
        listed = [os.path.realpath(line[9:]) for line in lines if line.startswith("worktree ")]
        return list(dict.fromkeys([*listed, self.top]))
