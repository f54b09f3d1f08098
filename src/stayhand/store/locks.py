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
        """Gives out a file's `flock` to whoever is quickest, until someone has waited too long. That one is next.

        A blocking `flock` has no time limit, and lets one writer take it again and again. A strict order would
        leave it idle at every turn, until the next had woken. A waiter locks the byte that stands for the
        nanosecond at which it came.
        """

        _START = 1 << 32
        _PATIENCE = 100_000_000
        _SKIP_AFTER = 1_000_000_000  # one who has waited longer may be suspended, and holds up no one else
        _SHORTEST_NAP, _LONGEST_NAP = 100_000, 20_000_000

        def __init__(self, handle: int) -> None:
            self._handle = handle

        def take(self, seconds: float) -> bool:
            """False if that takes too long."""
            came = time.monotonic_ns()
            if self._overdue(came, came) is None and self._flock():
                return True
            try:
                lock_bytes(self._handle, fcntl.F_RDLCK, self._START + came, 1)
                now, due, ahead = came, came + self._PATIENCE, None
                while now - came < seconds * 1e9:
                    if now < due:
                        nap = min(max(now - came, 10 * self._SHORTEST_NAP), due - now)
                    else:  # the queue moves at about the pace at which it grew
                        nap = (now - due) // 16 if ahead is None else (came - ahead) // 3
                    time.sleep(min(max(nap, self._SHORTEST_NAP), self._LONGEST_NAP) / 1e9)
                    if (ahead := self._overdue(came, now := time.monotonic_ns())) is not None:
                        due = max(due, now)
                    elif self._flock():
                        return True
                return False
            finally:
                lock_bytes(self._handle, fcntl.F_UNLCK, self._START, 0)

        def _overdue(self, came: int, now: int) -> int | None:
            """When the first came of those who are ahead, and have run out of patience."""
            since, until = max(0, now - self._SKIP_AFTER), min(came, now - self._PATIENCE)
            first = first_locked(self._handle, self._START + since, until - since) if since < until else None
            return first and first - self._START

        def _flock(self) -> bool:
            try:
                fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True
