"""Which unsaved work was there before the run began, and so is not the agent's to throw away."""

from __future__ import annotations

import os
from contextlib import suppress

from stayhand.coding.notes import Notes
from stayhand.coding.undo.git import Repository
from stayhand.coding.undo.unsaved import Commits, File, Unsaved
from stayhand.core import places
from stayhand.core.errors import RefusedError


class Earlier:
    """A file's time shows that it is older than the run only until the run touches it. So what is unsaved
    at the start is noted, each file with the version that it was changed from: a commit ends the note."""

    def __init__(self, run: str, began_ns: int) -> None:
        self._notes = Notes(f"{run}\0earlier")  # apart from the notes that every hook reads
        self._began_ns = began_ns

    def survey(self, root: str) -> None:
        unsaved, tips = Unsaved([root]), []
        with suppress(RefusedError, OSError):  # of what is not reached, the files' times still tell
            if top := places.git_top(root):
                repository = Repository(top)
                tips = [*repository.refs().values(), *dict(repository.stashes())]
                unsaved.reverted(repository, root, ["."], "HEAD")
                unsaved.paths(repository.untracked("--", root), discarded=True)
            else:
                unsaved.paths([root], discarded=True)
        self._notes.put([*tips, *(_fact(file.path, file.base) for file in unsaved.files.values())])

    def files(self, unsaved: Unsaved) -> list[File]:
        # Not the time of the last write, which an archive that the run unpacked would have set back.
        untouched = (
            file for file in unsaved.files.values() if os.lstat(file.path).st_ctime_ns < self._began_ns
        )
        self._notes.put(_fact(file.path, file.base) for file in untouched)
        return [file for file in unsaved.files.values() if self._notes.get(_fact(file.path, file.base))]

    def holds_some(self, commits: Commits) -> bool:
        """Older commits, or new ones into which the run has put older work."""
        began = self._began_ns // 10**9
        if any(made < began or self._notes.get(commit) for commit, made in commits.times.items()):
            return True
        changes = commits.repository.changed_in(commits.revisions)
        return any(self._notes.get(_fact(change.path, change.base)) for change in changes)


def _fact(path: str, base: str) -> str:
    return f"{base} {path}"
