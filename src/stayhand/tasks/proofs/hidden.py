"""A task's hidden tests. The task holds their hashes, and the user's own folder, outside every worktree, their text."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable

from stayhand.core import places


def keep(text: bytes) -> str:
    name = hashlib.sha256(text).hexdigest()
    places.write_private(_path(name), text, replace=True)
    return name


def files(names: Iterable[str]) -> list[str] | None:
    """None unless each is here, as it was attached."""
    found = []
    for name in names:
        try:
            with open(_path(name), "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != name:
                    return None
        except OSError:
            return None
        found.append(_path(name))
    return found


def _path(name: str) -> str:
    return os.path.join(places.home(), "hidden-tests", os.path.basename(name))
