"""What the SQLite engine does to its files behind SQLite's back."""

from __future__ import annotations

import os
import sys
from contextlib import suppress


def sync(log: str) -> None:
    """All that `synchronous = FULL` adds to a commit. Done here, it holds up no other writer, and a
    transaction can find out on its way that it needs it."""
    handle = os.open(log, os.O_RDWR)  # SQLite holds no lock on this file, so closing it drops none
    try:
        if sys.platform == "darwin":  # a plain fsync stops at the drive's cache
            import fcntl

            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
        else:
            getattr(os, "fdatasync", os.fsync)(handle)
    finally:
        os.close(handle)


def notify(path: str) -> None:
    """Change a tiny file, which is far cheaper to poll than the database. If it fails, the slow poll serves."""
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as signal:
        signal.write(os.urandom(8))


def erase(path: str) -> None:
    with suppress(OSError):  # the sweep gets what is left
        os.unlink(path)
