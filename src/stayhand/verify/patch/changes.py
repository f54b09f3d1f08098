"""The patch: a snapshot of the working tree, and each file in which it differs from the baseline."""

from __future__ import annotations

import copy
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from tempfile import TemporaryDirectory

from stayhand.core.errors import InputError
from stayhand.verify.git import FILE, LINK, PROGRAM, SUBMODULE, Entry, Repository, git
from stayhand.verify.patch import diff, worktree
from stayhand.verify.patch.roles import CODE, Concern, Layout
from stayhand.verify.policy import Baseline

MAX_CHANGES = 5_000
MAX_SOURCE_LINES = 50_000
_MAX_RENAME_PAIRS = 2_500


@dataclass
class Change:
    path: str
    before: Entry | None
    after: Entry | None
    old: bytes
    new: bytes  # Cut short past the limit for text.
    role: str = "other"
    concerns: set[Concern] = field(default_factory=set)
    judges: tuple[Layout, ...] = ()  # The first gave it its role.
    hidden: bool = False  # By a new line in a `.gitignore`.
    renamed_from: Change | None = None
    renamed: bool = False  # It lives on under another name.
    hunks: list[diff.Hunk] = field(default_factory=list)

    @property
    def former(self) -> bytes:
        return (self.renamed_from or self).old

    @property
    def is_text(self) -> bool:
        return diff.is_text(self.former) and diff.is_text(self.new)

    @property
    def status(self) -> str:
        if self.renamed_from:
            return "renamed"
        return "added" if not self.before else "modified" if self.after else "deleted"

    def lines(self, kind: str) -> list[diff.Line]:
        return [line for hunk in self.hunks for line in hunk.lines if line.kind == kind]

    def unified(self) -> str:
        origin = self.renamed_from or self
        old, new = diff.quoted(f"a/{origin.path}"), diff.quoted(f"b/{self.path}")
        rows = [f"diff --git {old} {new}"]
        if origin.before and self.after:
            if origin.before.mode != self.after.mode:
                rows += [f"old mode {origin.before.mode}", f"new mode {self.after.mode}"]
            if self.renamed_from:
                rows += [f"rename from {diff.quoted(origin.path)}", f"rename to {diff.quoted(self.path)}"]
        elif entry := self.after or self.before:
            rows.append(f"{'new' if self.after else 'deleted'} file mode {entry.mode}")
        old, new = old if origin.before else "/dev/null", new if self.after else "/dev/null"
        if self.hunks:
            rows += [f"--- {old}", f"+++ {new}"]
        elif not self.is_text:
            rows.append(f"Binary files {old} and {new} differ")
        return "\n".join(rows) + "\n" + diff.render(self.hunks)


class Patch:
    """Copies the working tree into a folder as it is read, so that later edits do not reach the verdict."""

    def __init__(
        self,
        repository: Repository,
        baseline: Baseline,
        snapshot: str,
        choose: Callable[[Patch], list[Layout]],
    ) -> None:
        """`choose` gives the layouts of the runners that will judge it, before any change has a role."""
        self.repository, self.baseline, self.snapshot = repository, baseline, snapshot
        os.makedirs(snapshot)
        listing = worktree.list_files(repository)
        self.files = worktree.scan(repository, listing.files, snapshot)
        self.tree_hash = worktree.digest_of(self.files)
        self._former = {path: entry for path, entry in baseline.files.items() if not worktree.is_litter(path)}
        hidden = self._hidden(listing.ambient)
        # A file of the baseline that git no longer tracks and now ignores is still there for the tests.
        unlisted = [path for path in {*hidden, *self._former} if path not in self.files]
        self.files |= worktree.scan(repository, unlisted, snapshot)
        submodules = [path + "/" for path, entry in self.files.items() if entry.mode == SUBMODULE]
        self.ambient = [path for path in listing.ambient if path not in self.files] + submodules
        self.changes = self._compare()
        self.layouts = choose(self)
        self.layout = self.layouts[0]
        for change in self.changes.values():
            change.hidden = change.path in hidden
            change.judges = judges_of(change.path, self.layouts) or tuple(self.layouts)
            _give_role(change)
        self._follow_renames()
        texts = [change for change in self.changes.values() if change.is_text and not change.renamed]
        for change, hunks in zip(texts, diff.compare([(c.former, c.new) for c in texts]), strict=True):
            change.hunks = hunks
        if sum(len(change.lines("added")) for change in self.having("source")) > MAX_SOURCE_LINES:
            raise InputError(
                "TOO_LARGE", f"The patch adds more than {MAX_SOURCE_LINES:,} lines of source. Split it."
            )

    def part_for(self, layout: Layout, snapshot: str) -> Patch:
        """The patch as one runner sees it, with a snapshot for its tests to dirty."""
        part = copy.copy(self)
        part.layout, part.snapshot = layout, snapshot
        if snapshot != self.snapshot:
            shutil.copytree(self.snapshot, snapshot, symlinks=True)
        part.changes = {
            path: change if layout in change.judges else replace(change, role="inert", concerns=set())
            for path, change in self.changes.items()
        }
        return part

    def runs(self, path: str) -> bool:
        """Whether a file of tests is for this part's runner."""
        return (runner_of(path, self.layouts) or self.layouts[0]) is self.layout

    def having(self, *roles: str) -> list[Change]:
        return [change for change in self.changes.values() if change.role in roles]

    def concerning(self, concern: Concern) -> list[Change]:
        return [change for change in self.changes.values() if concern in change.concerns]

    def unified(self) -> str:
        return "".join(change.unified() for change in self.changes.values() if not change.renamed)

    @cached_property
    def borrowed(self) -> dict[str, str]:
        """Generated modules that only the main checkout has, since the project was installed from there."""
        main = self.repository.checkouts[0]
        if main == self.repository.top or not os.path.isdir(os.path.join(main, ".git")):
            return {}
        generated = (path for path in worktree.ignored_in(main) if path.endswith((".py", ".so", ".pyd")))
        return {
            path: os.path.join(main, path) for path in generated if self.layout.of_path(path) != "harness"
        }

    def read_baseline(self, path: str) -> bytes:
        return self.changes[path].old if path in self.changes else self._read(path)

    def _read(self, path: str) -> bytes:
        entry = self.files.get(path)
        if entry is None or entry.mode == SUBMODULE:
            return _describe(entry)
        if entry.mode == LINK:
            return os.fsencode(os.readlink(os.path.join(self.snapshot, path)))
        with open(os.path.join(self.snapshot, path), "rb") as file:
            return file.read(diff.MAX_TEXT_BYTES + 1)

    def _hidden(self, ambient: list[str]) -> set[str]:
        rules = {
            path: entry for path, entry in self._former.items() if os.path.basename(path) == ".gitignore"
        }
        if not ambient:
            return set()
        with TemporaryDirectory(prefix="stayhand-ignore-") as folder:
            contents = self.repository.read(entry.blob for entry in rules.values())
            for path, entry in rules.items():
                os.makedirs(os.path.dirname(os.path.join(folder, path)), exist_ok=True)
                with open(os.path.join(folder, path), "wb") as file:
                    file.write(contents[entry.blob])
            return set(worktree.newly_ignored(self.repository, ambient, folder))

    def _compare(self) -> dict[str, Change]:
        before, after = self._former, self.files
        paths = sorted(path for path in before | after if before.get(path) != after.get(path))
        # A submodule that was never checked out is an empty folder.
        unchanged = {
            path
            for path in paths
            if path not in after
            and before[path].mode == SUBMODULE
            and os.path.isdir(f"{self.repository.top}/{path}")
        }
        unchanged |= self._converted([path for path in paths if path in before and path in after])
        paths = [path for path in paths if path not in unchanged]
        if len(paths) > MAX_CHANGES:
            raise InputError(
                "TOO_LARGE",
                f"The patch changes more than {MAX_CHANGES:,} files. Split it, or check the baseline.",
            )
        stored = [before[path] for path in paths if path in before and before[path].mode != SUBMODULE]
        contents = self.repository.read(entry.blob for entry in stored)
        changes = {}
        for path in paths:
            entry = before.get(path)
            old = contents[entry.blob] if entry and entry.mode != SUBMODULE else _describe(entry)
            new = self._read(path)
            if old and b"\r\n" not in old and diff.is_text(new) and new.count(b"\r\n") == new.count(b"\n"):
                new = new.replace(b"\r\n", b"\n")  # Checked out with CRLF: show the edit, not every line.
            changes[path] = Change(path, entry, after.get(path), old, new)
        return changes

    def _converted(self, paths: list[str]) -> set[str]:
        """Files that differ only as a checkout makes them differ: by line ends, LFS or an unrecorded mode."""
        before, after = self._former, self.files
        paths = [
            path
            for path in paths
            if {before[path].mode, after[path].mode} <= {FILE, PROGRAM} and path.isprintable()
        ]
        same_mode = [path for path in paths if before[path].mode == after[path].mode]
        if (
            same_mode != paths
            and self.repository.text("config", "--bool", "--default=true", "core.fileMode") == "true"
        ):
            paths = same_mode
        # A filter could make any source look like the baseline's, so for code only line ends may differ.
        paths = [path for path in paths if not CODE.search(path) or self._is_same_text(path)]
        names = "".join(f"./{path}\n" for path in paths).encode()
        blobs = (
            git(self.repository.top, "hash-object", "--stdin-paths", stdin=names).decode().split()
            if paths
            else []
        )
        return {path for path, blob in zip(paths, blobs, strict=True) if blob == before[path].blob}

    def _is_same_text(self, path: str) -> bool:
        texts = (self._read(path), self._read(path).replace(b"\r\n", b"\n"))
        return self._former[path].blob in [worktree.blob_name(self.repository, text) for text in texts]

    def _follow_renames(self) -> None:
        """Pair each deleted file with the added one that is the same, or that keeps most of its lines."""
        movable = [change for change in self.changes.values() if change.role != "harness"]
        same = {(change.judges, change.role, change.before): change for change in movable if not change.after}
        for change in movable:
            if not change.before and (origin := same.pop((change.judges, change.role, change.after), None)):
                change.renamed_from, origin.renamed = origin, True
        movable = [c for c in self.having("source", "test", "support") if c.is_text and not c.renamed]
        gone = {change.path: set(change.old.split(b"\n")) for change in movable if not change.after}
        added = [change for change in movable if not change.before and not change.renamed_from]
        for change in added if len(gone) * len(added) <= _MAX_RENAME_PAIRS else ():
            lines = set(change.new.split(b"\n"))
            likeness = {
                path: len(lines & former) / max(len(lines), len(former))
                for path, former in gone.items()
                if (self.changes[path].judges, self.changes[path].role) == (change.judges, change.role)
                and os.path.splitext(path)[1] == os.path.splitext(change.path)[1]
            }
            best = max(likeness, key=likeness.__getitem__, default=None)
            if best and likeness[best] >= 0.5:
                change.renamed_from = self.changes[best]
                change.renamed_from.renamed = True
                del gone[best]


def runner_of(test_file: str, layouts: list[Layout]) -> Layout | None:
    ranked = [each for each in layouts if each.owns(test_file)] + [
        each for each in layouts if each.is_code(test_file)
    ]
    return next(iter(ranked), None)


def judges_of(path: str, layouts: list[Layout]) -> tuple[Layout, ...]:
    """The first runner that owns a file, or else all whose code names it."""
    owners = [layout for layout in layouts if len(layouts) == 1 or layout.owns(path)]
    return tuple(owners[:1] or (layout for layout in layouts if layout.readers(path)))


def _give_role(change: Change) -> None:
    layout, modes = change.judges[0], {entry.mode for entry in (change.before, change.after) if entry}
    if SUBMODULE in modes:
        change.role, change.concerns = "dependencies", {"dependencies"}
        return
    role = layout.of_change(change.path, change.old, change.new)
    change.role = "other" if role == "source" and (LINK in modes or not change.is_text) else role
    change.concerns = layout.concerns(change.path, change.old, change.new)


def _describe(submodule: Entry | None) -> bytes:
    return f"Subproject commit {submodule.blob}\n".encode() if submodule else b""
