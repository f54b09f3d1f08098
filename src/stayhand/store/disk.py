"""What the SQLite engine does to its files behind SQLite's back."""

from __future__ import annotations

import _sqlite3 as sqlite3  # without `datetime`, which `sqlite3` imports and a hook would pay for
import os
import sys
from contextlib import suppress

_SHARED_BYTES = (0x40000002, 510)  # where every open connection holds a read lock


class Connection(sqlite3.Connection):
    _pin: int | None = None

    def pin(self, path: str) -> None:
        """Keep other processes from deleting the log while this connection is open.

        SQLite's own lock is dropped when any code in this process closes the file, as a tool that reads or
        copies a whole folder does. Linux has a kind of lock that is not. Elsewhere, `sync` finds the log gone.
        """
        if sys.platform == "linux":
            import fcntl
            from struct import pack

            self._pin = os.open(path, os.O_RDONLY)
            with suppress(OSError):
                fcntl.fcntl(
                    self._pin, fcntl.F_OFD_SETLK, pack("hhqqi4x", fcntl.F_RDLCK, 0, *_SHARED_BYTES, 0)
                )

    def _unpin(self) -> None:
        pin, self._pin = self._pin, None
        if pin is not None:
            os.close(pin)

    __del__ = _unpin

    def close(self) -> None:
        self._unpin()
        super().close()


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
