"""From what a call would do, to the work that it would destroy."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import filterfalse

from stayhand.coding.site import within
from stayhand.coding.undo.git import Repository
from stayhand.coding.undo.unsaved import Unsaved
from stayhand.core import places
from stayhand.shell.effects import IN_GIT, MARKS, Effect, Effects, is_known, known_start

_GUESSED_FILE_BYTES = 1024 * 1024


def unsaved_by(effects: Effects, roots: Sequence[str]) -> Unsaved:
    """Files count inside `roots`. What git itself throws away counts in any repository."""
    unsaved = Unsaved(roots)
    deleted = effects.targets("delete")
    written = effects.targets("overwrite", "edit")
    for move in (effect for effect in effects.found if effect.kind == "move"):
        stays = any(within(os.path.normpath(path), root) for path in move.names for root in roots)
        if deleted or not stays:  # else it is still there, under its new name
            written.add(move.target)
    _files(unsaved, deleted, roots, discarded=True)
    _files(unsaved, written, roots, discarded=False)

    repositories: dict[str, list[Effect]] = {}
    for effect in (effect for effect in effects.found if effect.kind in IN_GIT):
        if not is_known(effect.target):  # it may be the project's
            effect = effect._replace(target=roots[0] if roots else "")
        if os.path.isdir(effect.target) and (top := places.git_top(os.path.realpath(effect.target))):
            repositories.setdefault(top, []).append(effect._replace(target=os.path.realpath(effect.target)))
    for top, acts in repositories.items():
        _Git(unsaved, Repository(top)).follow(acts)
    return unsaved


def _files(unsaved: Unsaved, patterns: set[str], roots: Sequence[str], *, discarded: bool) -> None:
    paths = set()
    for path in (path for pattern in filter(is_known, patterns) for path in _expand(pattern)):
        folder, name = os.path.split(path)
        paths.add(os.path.normpath(os.path.join(os.path.realpath(folder), name)))
        if not discarded:  # a write goes through a link, where a removal takes the link alone
            paths.add(os.path.realpath(path))
    unsaved.paths(_inside(paths, roots), discarded=discarded)
    for pattern in filterfalse(is_known, patterns):
        _partly_known(unsaved, pattern, roots, discarded=discarded)


def _expand(pattern: str) -> list[str]:
    """What a pattern can stand for. Quotes are not known here, so `[id].tsx` stands for itself too."""
    start = next(each for each in places.upward(pattern) if os.path.lexists(each) or not each)
    if start == pattern:
        start = os.path.dirname(pattern)
    rest = pattern.removeprefix(start).lstrip("/")
    return [pattern, *(os.path.join(start, name) for name in glob.glob(rest, root_dir=start, recursive=True))]


def _inside(paths: set[str], roots: Sequence[str]) -> set[str]:
    return {
        max(path, root, key=len)
        for path in paths
        for root in roots
        if within(path, root) or within(root, path)
    }


def _partly_known(unsaved: Unsaved, pattern: str, roots: Sequence[str], *, discarded: bool) -> None:
    """Any name like its last, at any depth below its known start."""
    start = os.path.dirname(known_start(pattern))
    name = os.path.basename(pattern.rstrip("/")).lower().translate(dict.fromkeys(map(ord, MARKS), "*"))
    for folder in _inside(set(map(os.path.realpath, _expand(start or "/"))), roots):

        def fits(path: str, folder: str = folder) -> bool:
            return any(fnmatchcase(part, name) for part in path.removeprefix(folder).lower().split("/")[1:])

        def is_likely(path: str) -> bool:
            return fits(path) and os.lstat(path).st_size <= _GUESSED_FILE_BYTES

        if discarded and start:
            unsaved.paths([folder], discarded=True, only=fits)
        else:  # only a guess, which should not fill the shelf with the project's data
            unsaved.paths([folder], discarded=False, only=is_likely)


class _Git:
    """The disk shows the repository as it is before the command, so the command's own steps are followed."""

    def __init__(self, unsaved: Unsaved, repository: Repository) -> None:
        self._unsaved, self._repository = unsaved, repository
        self._branch = "HEAD"
        self._added: list[Effect] = []
        self._stashed: list[Effect] = []
        self._dropped: list[Effect] = []
        self._branches: dict[str, str] = {}

    def follow(self, acts: list[Effect]) -> None:
        for act in acts:
            if not all(map(is_known, act.names)) and act.kind != "git-drop-branch":
                act = act._replace(names=())  # any may be meant
            self._follow(act)
        if self._branches or self._dropped:
            self._unsaved.refs(self._repository, self._branches, self._dropped_stashes())

    def _follow(self, act: Effect) -> None:
        match act.kind:
            case "git-discard":
                source = (act.revision if is_known(act.revision) else "HEAD") or None
                put_aside = any(not stash.names for stash in self._stashed)
                self._unsaved.reverted(
                    self._repository, act.target, act.names, source, discarded=not put_aside
                )
                for added in self._added if source else ():  # once added, they are git's to remove
                    self._untracked(added, discarded=False)
            case "git-clean":
                words = [*filter(is_known, act.options), "--", *act.names]
                self._unsaved.paths(self._repository.cleaned(words, act.target), discarded=True)
            case "git-drop-worktree":
                self._unsaved.paths(self._worktrees(act), discarded=True)
            case "git-drop-branch":
                self._drop_branches(act)
            case "git-drop-stash":
                self._dropped.append(act)
            case "git-add":
                self._added.append(act)
            case "git-stash":
                self._stashed.append(act)
            case "git-switch":
                self._branch = next(iter(act.names), "")

    def _untracked(self, act: Effect, *, discarded: bool) -> None:
        pathspecs = [os.path.join(act.target, name) for name in act.names if not name.startswith(":")]
        ignored = () if {"-f", "--force"} & set(act.options) else ("--exclude-standard",)
        self._unsaved.paths(self._repository.untracked(*ignored, "--", *pathspecs), discarded=discarded)

    def _worktrees(self, act: Effect) -> list[str]:
        """Git knows one by its path, or by the end of it."""
        paths = {os.path.realpath(os.path.join(act.target, name)) for name in act.names}
        endings = tuple(f"/{name.strip('/')}" for name in act.names) or ""
        return [each for each in self._repository.worktrees() if each in paths or each.endswith(endings)]

    def _drop_branches(self, act: Effect) -> None:
        repository = self._repository
        revision = act.revision.replace("HEAD", self._branch or "HEAD", 1)
        becomes = repository.resolve(revision) if act.revision and is_known(revision) else ""
        for name in act.names:
            if not is_known(name):  # as from `xargs git branch -D`
                names = [ref.removeprefix("refs/heads/") for ref in repository.refs()]
                self._branches |= dict.fromkeys(set(names) - {repository.branch("HEAD")}, becomes)
            elif name := self._branch if name == "HEAD" else name:
                self._branches[repository.branch(name)] = becomes

    def _dropped_stashes(self) -> list[tuple[str, str]]:
        if not self._dropped:
            return []
        stashes, before = self._repository.stashes(), len(self._unsaved.files)
        for stash in self._stashed:
            self._unsaved.reverted(self._repository, stash.target, stash.names, "HEAD")
            if {"-u", "--include-untracked"} & set(stash.options):
                self._untracked(stash, discarded=True)
        new = int(len(self._unsaved.files) > before)  # with nothing to stash, git makes none
        places_left = list(range(-new, len(stashes)))
        for drop in self._dropped:
            number = "".join(drop.names).removeprefix("stash@{").removesuffix("}")
            if not number.isdecimal():
                return stashes
            del places_left[int(number) : int(number) + 1]
        return [stash for place, stash in enumerate(stashes) if place not in places_left]
