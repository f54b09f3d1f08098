"""Making the copy for one call, and finding whose work it would throw away."""

from __future__ import annotations

import os
from collections.abc import Sequence

from stayhand.calls.protocol import Call
from stayhand.coding.asked import asked_for
from stayhand.coding.notes import Notes
from stayhand.coding.undo.archive import Cause
from stayhand.coding.undo.earlier import Earlier
from stayhand.coding.undo.glance import began_ns
from stayhand.coding.undo.losses import unsaved_by
from stayhand.coding.undo.shelf import Draft, Shelf
from stayhand.coding.undo.unsaved import Unsaved, shown
from stayhand.core.errors import RefusedError
from stayhand.shell.effects import Effects


class Saving:
    """The copy is made before the gate decides, since a call whose copy fails must ask."""

    def __init__(self, effects: Effects, roots: Sequence[str], shelf: Shelf, call: Call) -> None:
        self._run, self._roots, self._unsaved = call["run"], roots, Unsaved()
        self._draft: Draft | None = None
        self.failures: list[tuple[str, str]] = []  # the rule `no-copy`, with the cause and with each file
        cause: Cause = {"agent": call["agent"], "run": call["run"], "op": call["op"], "tool": call["tool"]}
        try:
            self._unsaved = unsaved_by(effects, roots)
            if self._unsaved:
                self._draft = shelf.draft(self._unsaved, cause)
        except (RefusedError, OSError) as error:
            lost = [
                *(each.title for each in self._unsaved.commits),
                *sorted(map(self._name, self._unsaved.files)),
            ]
            self.failures = [("no-copy", each) for each in (str(error), *lost)]

    def finish(self, *, runs: bool) -> None:
        draft, self._draft = self._draft, None
        if draft and runs:
            draft.keep()
        elif draft:
            draft.drop()

    def earlier_work(self, notes: Notes) -> list[tuple[str, str]]:
        """That rule, with all from before the run that the call would throw away though no prompt said to."""
        earlier = Earlier(self._run, began_ns(notes))
        files = earlier.files(self._unsaved)  # it notes them too, for when their times no longer tell
        if asked_for(notes, "discard"):
            return []
        found = [
            commits.title
            for commits in self._unsaved.commits
            if not any(asked_for(notes, "delete", word) for word in _words_for(commits.name, commits.kind))
            and earlier.holds_some(commits)
        ]
        names = sorted(self._name(file.path) for file in files if file.discarded)
        found += (name for name in names if not _is_named(name, notes))
        return [("earlier-work", each) for each in found]

    def _name(self, path: str) -> str:
        return shown(path, self._roots)


def _words_for(name: str, kind: str) -> tuple[str, ...]:
    return (name, "branches", "commit", "commits") if kind == "branch" else ("stash", "stashes")


def _is_named(name: str, notes: Notes) -> bool:
    """By its own name, by a folder above it, or as `*.log`."""
    parts = name.split("/")
    paths = ("/".join(parts[: place + 1]) for place in range(len(parts)))
    words = {*parts, *paths, os.path.splitext(name)[1]} - {""}
    return any(asked_for(notes, "delete", spelling) for word in words for spelling in (word, f"./{word}"))
