"""Undo: before a call destroys work of which there is no other copy, make one.

`losses` turns a call's effects into the `Unsaved` work on the disk, the `Shelf` keeps it in an `archive`, and
`Copies` brings it back. `saving` does that for a call.
"""

from __future__ import annotations

import os

from stayhand.shell.effects import Effects, is_known


def may_lose_work(effects: Effects) -> bool:
    """A first look, which spares most calls the loading of the rest."""
    if effects.targets("git-discard", "git-clean", "git-drop-stash", "git-drop-branch", "git-drop-worktree"):
        return True
    return any(
        not is_known(path) or not set("*?[").isdisjoint(path) or os.path.lexists(path)
        for path in effects.targets("delete", "move", "overwrite", "edit") - {os.devnull}
    )
