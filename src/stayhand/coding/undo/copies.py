"""`project.undo`: listing, restoring and deleting the copies that were made on this machine."""

import builtins
import os
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypedDict

from stayhand.coding.site import is_own_name
from stayhand.coding.undo import archive, restoring
from stayhand.coding.undo.archive import Cause, Manifest, SavedCommits
from stayhand.coding.undo.git import Repository
from stayhand.coding.undo.shelf import Entry, Shelf
from stayhand.coding.undo.unsaved import File, Unsaved, shown
from stayhand.core import places
from stayhand.core.config import Config
from stayhand.core.errors import InputError, NotFoundError, RefusedError
from stayhand.core.ids import iso
from stayhand.core.text import visible
from stayhand.record.actors import Actor, refuse_agent


class Copy(Cause):
    id: str
    time: str
    files: list[str]  # from the project's folder, where they are in it
    commits: list[SavedCommits]
    summary: str  # the first few of those
    bytes: int
    archive: str


class Restored(TypedDict):
    id: str
    files: list[str]
    commits: list[SavedCommits]  # under the names that they now have
    replaced: str | None  # the copy of what was there


class Pruned(TypedDict):
    copies: int
    bytes: int


class Copies:
    def __init__(self, root: str, config: Callable[[], Config], actor: Callable[[], Actor]) -> None:
        self._root, self._config, self._actor = root, config, actor

    def _shelf(self) -> Shelf:
        return Shelf(self._root, self._config())

    def list(
        self, *, run: str | None = None, since: str = "", limit: int | None = None, offset: int = 0
    ) -> list[Copy]:
        """Newest first. `since` is a time as the copies give theirs."""
        copies = self._views([entry for entry in self._shelf().entries() if iso(entry.time) >= since])
        wanted = (copy for copy in copies if run in (None, copy["run"]))
        return list(islice(wanted, offset, None if limit is None else offset + limit))

    def latest(self, since: str, limit: int, agent: str | None = None) -> tuple[builtins.list[Copy], int]:
        """The newest few, of one agent or of all, and how many there are."""
        entries = [entry for entry in self._shelf().entries() if iso(entry.time) >= since]
        if agent is not None:
            entries = [entry for entry in entries if entry.is_by(agent)]
        return list(self._views(entries[:limit])), len(entries)

    def _views(self, entries: Sequence[Entry]) -> Iterator[Copy]:
        for entry in entries:
            try:
                yield self._view(entry)
            except FileNotFoundError:  # it has just been pruned
                continue
            except RefusedError:  # one damaged copy must not hide the others
                unread: Cause = {"agent": None, "run": None, "op": None, "tool": "(unreadable)"}
                yield self._described(entry, unread, [], [])

    def show(self, id: str) -> Copy:
        return self._view(self._entry(id))

    def _entry(self, id: str) -> Entry:
        for entry in self._shelf().entries():
            if entry.id == id.strip().lower():
                return entry
        raise NotFoundError(
            "UNKNOWN_COPY", f'There is no copy "{visible(id[:80])}". See `stayhand undo list`.'
        )

    def _view(self, entry: Entry) -> Copy:
        with archive.opened(entry.path) as (manifest, _):
            return self._described(entry, manifest["cause"], _paths(manifest), manifest["commits"])

    def _described(
        self, entry: Entry, cause: Cause, paths: Sequence[str], commits: builtins.list[SavedCommits]
    ) -> Copy:
        files = [shown(path, [self._root]) for path in paths]
        held = names(files, commits)
        return {
            "id": entry.id,
            "time": iso(entry.time),
            **cause,
            "files": files,
            "commits": commits,
            "summary": ", ".join(held[:3]) + (f" and {len(held) - 3:,} more" if len(held) > 3 else ""),
            "bytes": entry.size,
            "archive": entry.path,
        }

    def restore(self, id: str, paths: Sequence[str] = (), *, actor: Actor | None = None) -> Restored:
        """Put back all of a copy, or the named files and folders of it. What they replace becomes a copy too."""
        actor, entry = actor or self._actor(), self._entry(id)
        with archive.opened(entry.path) as (manifest, tar):
            members = {member.name: member for member in tar}  # a copy that is cut short fails here
            chosen = self._chosen(manifest, paths)
            if any(map(is_own_name, chosen)):
                refuse_agent(actor, "restore Stayhand's config or an agent's settings")
            try:
                return self._put_back(entry.id, manifest, tar, members, chosen, actor, whole=not paths)
            except OSError as error:
                raise RefusedError(
                    "UNDO_FAILED", f"{error}. The copy is kept: mend that, and try again."
                ) from None

    def _chosen(self, manifest: Manifest, paths: Sequence[str]) -> set[str]:
        saved = _paths(manifest)
        chosen = set() if paths else set(saved)
        for path in paths:
            # As it is listed, or else from the current folder.
            for folder in (self._root, os.getcwd()):
                named = os.path.normpath(os.path.join(folder, path))
                if found := {each for each in saved if named in places.upward(each)}:
                    chosen |= found
                    break
            else:
                raise InputError(
                    "BAD_INPUT", f'The copy has no "{visible(path[:200])}". See `stayhand undo show`.'
                )
        return chosen

    def _put_back(
        self,
        id: str,
        manifest: Manifest,
        tar: tarfile.TarFile,
        members: dict[str, tarfile.TarInfo],
        chosen: set[str],
        actor: Actor,
        *,
        whole: bool,
    ) -> Restored:
        files = [path for path in manifest["files"] if path in chosen]
        staged = [each for each in manifest["staged"] if each["path"] in chosen]
        replaced = Unsaved()
        for path in files:
            restoring.check_clear(path)
            if os.path.islink(path) or os.path.isfile(path):
                replaced.files[path] = File(path, "", discarded=False)
        for each in staged:
            repository = Repository(each["repository"])
            replaced.reverted(repository, repository.top, [f":(literal){each['path']}"], "HEAD")
        draft = None
        if replaced:
            cause: Cause = {"agent": actor.which, "run": actor.run, "op": None, "tool": f"restore of {id}"}
            (draft := self._shelf().draft(replaced, cause)).keep()
        commits: builtins.list[SavedCommits] = []
        try:
            # The oldest stash first, so that they come back in their order.
            for saved in reversed(manifest["commits"]) if whole else ():
                commits.insert(0, saved | {"name": restoring.put_commits(tar, saved, id)})
        finally:  # the files need no repository
            for path in files:
                restoring.check_clear(path)
                restoring.put_file(tar, members[f"files{path}"], path, manifest["folders"])
        for each in staged:
            restoring.put_staged(tar, each)
        restored = [shown(path, [self._root]) for path in sorted(chosen)]
        return {"id": id, "files": restored, "commits": commits, "replaced": draft.id if draft else None}

    def delete(self, id: str, *, actor: Actor | None = None) -> Copy:
        refuse_agent(actor or self._actor(), "delete a copy")
        entry = self._entry(id)
        copy = next(self._views([entry]))
        with suppress(FileNotFoundError):
            os.unlink(entry.path)
        return copy

    def prune(self) -> Pruned:
        """Remove the copies that are past the config's age or size, as making one does."""
        removed, _ = self._shelf().prune()
        return {"copies": len(removed), "bytes": sum(entry.size for entry in removed)}


def names(files: list[str], commits: list[SavedCommits]) -> list[str]:
    return [*(f"{each['kind']} {each['name']}" for each in commits), *files]


def _paths(manifest: Manifest) -> list[str]:
    return sorted({*manifest["files"], *(each["path"] for each in manifest["staged"])})
