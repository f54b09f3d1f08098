"""Locks on files that belong to one open handle.

A POSIX lock, which is the kind that SQLite takes, belongs to the process. It is dropped when any code there closes
the file, as a tool does that reads or copies the project's folder.
"""

from __future__ import annotations

import sys
import time

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def lock_file(handle: int, *, shared: bool) -> bool:
    """Lock a whole file until the handle is closed. False if another's lock is in the way."""
    if sys.platform == "linux":  # not `flock`, which there cannot see the POSIX lock of an older Stayhand
        return lock_bytes(handle, fcntl.F_RDLCK if shared else fcntl.F_WRLCK, 0, 0)
    try:
        if sys.platform == "win32":
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


if sys.platform == "linux":
    from struct import Struct

    _LOCK = Struct("hhqqi4x")

    def lock_bytes(handle: int, kind: int, start: int, length: int) -> bool:
        """Set or clear an open file description lock, which POSIX locks respect. False if one is in the way."""
        try:
            fcntl.fcntl(handle, fcntl.F_OFD_SETLK, _LOCK.pack(kind, 0, start, length, 0))
        except BlockingIOError:
            return False
        return True

    def first_locked(handle: int, start: int, length: int) -> int | None:
        """Where another handle's lock on some of these bytes starts. Linux names the oldest."""
        asked = _LOCK.pack(fcntl.F_WRLCK, 0, start, length, 0)
        kind, _, found, _, _ = _LOCK.unpack(fcntl.fcntl(handle, fcntl.F_OFD_GETLK, asked))
        return None if kind == fcntl.F_UNLCK else int(found)

    class Queue:
        """Gives out a file's `flock` in the order in which it was asked for.

        A blocking `flock` has no time limit, and lets whoever has just had the lock take it again and again.
        Here a waiter locks the byte that stands for the nanosecond at which it came, and waits for those before it.
        """

        _START = 1 << 32
        _SKIP_AFTER = 1_000_000_000  # one who has waited longer may be suspended, and holds up no one else
        _SLICE = 3_000_000  # for so long after its wait, a writer may go on without queueing again
        _SHORTEST_NAP, _LONGEST_NAP = 50_000, 4_000_000

        def __init__(self, handle: int) -> None:
            self._handle = handle
            self._slice_ends = 0

        def take(self, seconds: float) -> bool:
            """False if that takes too long."""
            came = time.monotonic_ns()
            if (came < self._slice_ends or self._first_before(came) is None) and self._flock():
                return True
            try:
                lock_bytes(self._handle, fcntl.F_RDLCK, self._START + came, 1)
                now = in_front = came
                while now - came < seconds * 1e9:
                    if (first := self._first_before(came)) is not None:
                        in_front, nap = now, (came - first) / 3  # it moves at about the pace at which it grew
                    elif self._flock():
                        self._slice_ends = now + self._SLICE
                        return True
                    else:
                        nap = (now - in_front) / 8
                    time.sleep(min(max(nap, self._SHORTEST_NAP), self._LONGEST_NAP) / 1e9)
                    now = time.monotonic_ns()
                return False
            finally:
                lock_bytes(self._handle, fcntl.F_UNLCK, self._START, 0)

        def _first_before(self, came: int) -> int | None:
            since = max(0, time.monotonic_ns() - self._SKIP_AFTER)
            first = first_locked(self._handle, self._START + since, came - since) if since < came else None
            return first and first - self._START

        def _flock(self) -> bool:
            try:
                fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True
