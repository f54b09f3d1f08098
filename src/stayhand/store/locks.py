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
    QUEUE = 1 << 32  # a waiting writer locks the byte at this offset plus the nanosecond at which it came
    _SKIP_AFTER_NS = 1_000_000_000  # one who has waited longer may be suspended, and holds up no one else
    _SHORTEST_NAP, _LONGEST_NAP = 0.0001, 0.004

    def lock_bytes(handle: int, kind: int, start: int, length: int) -> bool:
        """Set or clear an open file description lock, which POSIX locks respect. False if one is in the way."""
        try:
            fcntl.fcntl(handle, fcntl.F_OFD_SETLK, _LOCK.pack(kind, 0, start, length, 0))
        except BlockingIOError:
            return False
        return True

    def take_turn(handle: int, seconds: float) -> bool:
        """`flock` a file after those who came first. False if that takes too long. The caller then unlocks `QUEUE`.

        A blocking `flock` has no time limit, and lets whoever has just had the lock take it again.
        """
        came, queued = time.monotonic_ns(), False
        while True:
            now = time.monotonic_ns()
            since, first = max(0, now - _SKIP_AFTER_NS), None
            if since < came:
                asked = _LOCK.pack(fcntl.F_WRLCK, 0, QUEUE + since, came - since, 0)
                kind, _, start, _, _ = _LOCK.unpack(fcntl.fcntl(handle, fcntl.F_OFD_GETLK, asked))
                first = None if kind == fcntl.F_UNLCK else start - QUEUE
            if first is None:
                try:
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return True
                except BlockingIOError:
                    pass
            if now - came > seconds * 1e9:
                return False
            queued = queued or lock_bytes(handle, fcntl.F_RDLCK, QUEUE + came, 1)
            # The queue moves at about the pace at which it grew.
            behind = (now - came) / 16 if first is None else (came - first) / 4
            time.sleep(min(max(behind / 1e9, _SHORTEST_NAP), _LONGEST_NAP))
