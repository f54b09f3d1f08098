"""What git has a copy of, and what it has not."""

import os
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from stayhand.core.errors import RefusedError

TIMEOUT_SECONDS = 20
_MAX_COMMITS_READ = 200
_ABSENT = "000000"  # the mode of a side that has no such file
_SUBMODULE = "160000"


class Change(NamedTuple):
    """A tracked file that differs from its last commit."""

    path: str
    base: str  # its blob in that commit, or "" if it has none
    in_index: bool = False  # the index holds what the file does
    staged: tuple[str, str] | None = None  # the mode and blob of a version that only the index holds


class Repository:
    def __init__(self, top: str) -> None:
        self.top = top

    def run(self, *args: str, stdin: bytes = b"", folder: str | None = None, fine: int = 0) -> bytes:
        """`fine` is an exit status that only means "none"."""
        # Looking must not refresh the index, nor start a program that the repository names.
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
        try:
            done = subprocess.run(
                command,
                cwd=folder or self.top,
                env={**os.environ, "LC_ALL": "C"},
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise RefusedError("UNDO_FAILED", f"git took over {TIMEOUT_SECONDS} seconds.") from None
        if done.returncode not in (0, fine):
            raise RefusedError("UNDO_FAILED", f"git failed: {os.fsdecode(done.stderr).strip()[:300]}")
        return done.stdout

    def text(self, *args: str, stdin: str = "", folder: str | None = None, fine: int = 0) -> str:
        return os.fsdecode(self.run(*args, stdin=os.fsencode(stdin), folder=folder, fine=fine))

    def resolve(self, revision: str) -> str:
        """The commit's id, or "" if there is no such commit."""
        words = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return self.text(*words, fine=1).strip()

    def survey(self, pathspecs: Sequence[str], folder: str | None = None) -> tuple[set[str], list[Change]]:
        """The tracked files, by their names from the top, and those of them that have changed."""
        options = ("--porcelain=v2", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
        entries = self.text("status", *options, "--", *pathspecs, folder=folder).split("\0")
        changes = [self._change(entry) for entry in entries if entry.startswith(("1 ", "u "))]
        listed = self.text("ls-files", "-vz", "--full-name", "--", *pathspecs, folder=folder).split("\0")[:-1]
        # `status` does not look at a file that is marked assume-unchanged or skip-worktree.
        for name in (entry[2:] for entry in listed if entry[0] not in "HM"):
            if os.path.isfile(path := self.path(name)):
                base = self.text("rev-parse", f":0:{name}").strip()
                if self.text("hash-object", "--", name).strip() != base:
                    changes.append(Change(path, base))
        return {entry[2:] for entry in listed}, changes

    def _change(self, entry: str) -> Change:
        if entry[0] == "u":  # in conflict
            return Change(self.path(entry.split(" ", 10)[10]), "")
        _, state, _, head_mode, index_mode, _, head, index, name = entry.split(" ", 8)
        only_staged = "." not in state and index_mode not in (_ABSENT, _SUBMODULE)
        return Change(
            self.path(name),
            "" if head_mode == _ABSENT else head,
            in_index=state[1] == "." and index_mode != _ABSENT,
            staged=(index_mode, index) if only_staged else None,
        )

    def path(self, name: str) -> str:
        return os.path.join(self.top, name.rstrip("/"))

    def ignores(self, folder: str) -> bool:
        return bool(self.text("check-ignore", "--stdin", "-z", stdin=f"{folder}/\0", fine=1))

    def cleaned(self, words: Sequence[str], folder: str) -> list[str]:
        """What `git clean` with these arguments would remove. It may be more than they name."""
        said = self.run("-c", "core.quotePath=true", "clean", "--dry-run", *words, folder=folder)
        names = [line[13:] for line in said.splitlines() if line.startswith(b"Would remove ")]
        return [os.path.normpath(os.path.join(folder, _unquote(name))) for name in names]

    def untracked(self, *options: str) -> list[str]:
        """Files, and whole folders, that git does not track."""
        names = self.text("ls-files", "-z", "--others", "--directory", *options).split("\0")[:-1]
        return list(map(self.path, names))

    def brought_by(self, commit: str, pathspecs: Sequence[str], folder: str) -> list[str]:
        """The files that a commit has and the index has not. Checking it out overwrites any that lie there."""
        options = ("--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D")
        names = self.text("diff-index", *options, commit, "--", *pathspecs, folder=folder).split("\0")[:-1]
        return list(map(self.path, names))

    def refs(self) -> dict[str, str]:
        """Branches, tags and remote branches, with what each points to."""
        wanted = ("--format=%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/remotes")
        return dict(line.split(" ") for line in self.text("for-each-ref", *wanted).split("\n")[:-1])

    def branch(self, name: str) -> str:
        """The branch that a name such as HEAD or `@{-1}` stands for."""
        words = ("rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name)
        return self.text(*words, fine=1).strip().removeprefix("refs/heads/") or name

    def worktrees(self) -> list[str]:
        """The linked ones."""
        lines = self.text("worktree", "list", "--porcelain").split("\n")
        return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")][1:]

    def stashes(self) -> list[tuple[str, str]]:
        """Each stash's commit and message, newest first."""
        entries = self.text("stash", "list", "-z", "--format=%H %gs").split("\0")[:-1]
        return [(commit, message) for commit, _, message in (entry.partition(" ") for entry in entries)]

    def commits(self, revisions: str) -> dict[str, int]:
        """The commits of a range, with when each was made, in seconds."""
        lines = self.text("rev-list", "--timestamp", "--stdin", stdin=revisions).splitlines()
        return {commit: int(seconds) for seconds, commit in map(str.split, lines)}

    def changed_in(self, revisions: str) -> list[Change]:
        options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--diff-merges=first-parent")
        said = self.text("log", "--format=", f"-{_MAX_COMMITS_READ}", *options, "--stdin", stdin=revisions)
        fields = said.split("\0")
        sides = [header.lstrip("\n:").split(" ") for header in fields[:-1:2]]
        return [
            Change(self.path(name), "" if side[0] == _ABSENT else side[2])
            for side, name in zip(sides, fields[1::2], strict=True)
        ]


def _unquote(name: bytes) -> str:
    """Git quotes an unusual name as C does."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)
