"""Where each project is being served from this machine, so that a sign-in link can name the right port.

The notes are in the user's own folder, where nothing that is in a project can redirect a link.
"""

from __future__ import annotations

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from stayhand.core import places


def _folder(root: str) -> Path:
    return Path(places.home(), "served", sha256(os.fsencode(root)).hexdigest()[:32])


def note(root: str, url: str) -> Path:
    """Returns the note, for the server to remove as it ends."""
    path = _folder(root) / sha256(url.encode()).hexdigest()[:32]
    with suppress(OSError):  # a server can do without it
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(url)
    return path


def latest(root: str) -> str | None:
    with suppress(OSError, ValueError):
        return max(_folder(root).iterdir(), key=os.path.getmtime).read_text()
    return None
