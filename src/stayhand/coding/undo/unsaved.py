"""Looking at the disk for what a call would destroy, and of which there is no other copy.

A file is safe only where git shows that a commit holds it, or where a tool makes it again.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from stayhand.coding.undo.git import Change, Repository
from stayhand.coding.undo.rebuildable import is_rebuildable_file, is_rebuildable_folder
from stayhand.core import places
from stayhand.core.errors import RefusedError

MAX_FILES = 20_000
_MAX_PATHSPECS = 200  # with more, git is asked about the whole repository


class File(NamedTuple):
    path: str
    base: str  # its blob in the last commit, or ""
    discarded: bool  # thrown away, and not merely written over


class Staged(NamedTuple):
    """A version that only the index holds."""

    repository: Repository
    path: str
    mode: str
    blob: str


class Commits(NamedTuple):
    """Commits to which nothing will lead once a branch or a stash is gone."""

    repository: Repository
    kind: Literal["branch", "stash"]
    name: str  # a stash's is its message
    tip: str
    revisions: str  # their range, a line for each end
    times: dict[str, int]

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"


class Unsaved:
    """Each method adds what one act would lose. `roots` are the folders that are never taken for build output."""

    def __init__(self, roots: Sequence[str] = ()) -> None:
        self.files: dict[str, File] = {}
        self.staged: dict[str, Staged] = {}
        self.commits: list[Commits] = []
        self._roots = roots

    def __bool__(self) -> bool:
        return bool(self.files or self.staged or self.commits)

    def paths(
        self, paths: Iterable[str], *, discarded: bool, only: Callable[[str], bool] | None = None
    ) -> None:
        """Files, links and whole folders that are deleted or written over, or `only` some files of them."""
        for top, group in _grouped(filter(os.path.lexists, paths), _top_above).items():
            for change in self._uncommitted(Repository(top) if top else None, group):
                if os.path.lexists(change.path) and (only is None or only(change.path)):
                    self._add(change, discarded)

    def _uncommitted(self, repository: Repository | None, paths: list[str]) -> Iterator[Change]:
        committed: set[str] = set()
        if repository:
            named = [f":(literal){path}" for path in paths] if len(paths) <= _MAX_PATHSPECS else []
            tracked, changes = repository.survey(named)
            committed, wanted = {f"{repository.top}/{name}" for name in tracked}, set(paths)
            yield from (change for change in changes if not wanted.isdisjoint(places.upward(change.path)))
        groups = _grouped(paths, os.path.dirname).items()
        left = [path for folder, group in groups if not self._is_output(folder, repository) for path in group]
        while left:
            if (path := left.pop()) in committed:
                continue
            if os.path.islink(path) or not os.path.isdir(path):
                if not is_rebuildable_file(path):
                    yield Change(path, "")
            elif path in self._roots or not is_rebuildable_folder(path, repository):
                names = set(os.listdir(path)) - {places.STORE_FOLDER}
                # The commits of the project, of a worktree and of a submodule outlive the folder. A clone's do not.
                if ".git" in names and (path in self._roots or os.path.isfile(f"{path}/.git")):
                    yield from self._uncommitted(
                        Repository(path), [f"{path}/{name}" for name in names - {".git"}]
                    )
                else:
                    left += (f"{path}/{name}" for name in names)

    def _is_output(self, folder: str, repository: Repository | None) -> bool:
        above = list(places.upward(folder))
        tops = {*self._roots, repository.top} if repository else set(self._roots)
        inside = next((above[:place] for place, each in enumerate(above) if each in tops), [])
        return any(is_rebuildable_folder(each, repository) for each in inside)

    def _add(self, change: Change, discarded: bool) -> None:
        if not (os.path.islink(change.path) or os.path.isfile(change.path)):
            return
        known = self.files.get(change.path, File(change.path, change.base, False))
        self.files[change.path] = known._replace(discarded=discarded or known.discarded)
        if len(self.files) > MAX_FILES:
            raise RefusedError("UNDO_FAILED", f"It is more than {MAX_FILES:,} files.")

    def reverted(
        self,
        repository: Repository,
        folder: str,
        pathspecs: Sequence[str],
        source: str | None,
        *,
        discarded: bool = True,
    ) -> None:
        """Tracked files put back as a revision has them or, with no `source`, as the index does."""
        for change in repository.survey(pathspecs, folder)[1]:
            if source is not None or not change.in_index:
                self._add(change, discarded)
            if source is not None and change.staged:
                self.staged[change.path] = Staged(repository, change.path, *change.staged)
        if source not in (None, "HEAD") and (commit := repository.resolve(source or "")):
            self.paths(repository.brought_by(commit, pathspecs, folder), discarded=True)

    def refs(
        self, repository: Repository, branches: dict[str, str], stashes: Iterable[tuple[str, str]]
    ) -> None:
        """`branches` maps each name to the commit that it will point to, or to "" if it is deleted."""
        refs = repository.refs()
        doomed: list[tuple[Literal["branch", "stash"], str, str]] = [
            ("branch", name, tip) for name in branches if (tip := refs.pop(f"refs/heads/{name}", ""))
        ]
        doomed += [("stash", message, tip) for tip, message in stashes]
        surviving = "".join(f"^{tip}\n" for tip in {*refs.values(), *branches.values()} if tip)
        for kind, name, tip in doomed:
            if times := repository.commits(revisions := f"{tip}\n{surviving}"):
                self.commits.append(Commits(repository, kind, name, tip, revisions, times))


def shown(path: str, roots: Sequence[str]) -> str:
    """From the nearest root, and as valid text, which a file's name need not be."""
    name = min([path, *(path.removeprefix(f"{root}/") for root in roots)], key=len)
    return os.fsencode(name).decode(errors="backslashreplace")


def _top_above(path: str) -> str:
    """The repository that a path lies in, if any. What lies in `.git` is no commit's."""
    return "" if "/.git/" in f"{path}/" else places.git_top(os.path.dirname(path)) or ""


def _grouped(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for path in paths:
        grouped.setdefault(key(path), []).append(path)
    return grouped
