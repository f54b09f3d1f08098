"""Locks on files that belong to one open handle.

A POSIX lock, which is the kind that SQLite takes, belongs to the process. It is dropped when any code there closes
the file, as a tool does that reads or copies the project's folder.
"""

from __future__ import annotations

import sys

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
    from struct import pack

    def lock_bytes(handle: int, kind: int, start: int, length: int) -> bool:
        """Set or clear an open file description lock, which POSIX locks respect. False if one is in the way."""
        try:
            fcntl.fcntl(handle, fcntl.F_OFD_SETLK, pack("hhqqi4x", kind, 0, start, length, 0))
        except BlockingIOError:
            return False
        return True
