"""The little of undo that every hook loads."""

from __future__ import annotations

import os
import time

from stayhand.coding.notes import Notes
from stayhand.shell.effects import Effects, is_known


def may_lose_work(effects: Effects) -> bool:
    """A first look, which spares most calls the loading of the rest."""
    if effects.targets("git-discard", "git-clean", "git-drop-stash", "git-drop-branch", "git-drop-worktree"):
        return True
    return any(
        not is_known(path) or not set("*?[").isdisjoint(path) or os.path.lexists(path)
        for path in effects.targets("delete", "move", "overwrite", "edit") - {os.devnull}
    )


def began_ns(notes: Notes) -> int:
    """When the run's first hook ran."""
    if not notes.get("began"):
        notes.put(["began"], str(time.time_ns()))
    return int(notes.get("began"))
