"""Whether the process behind a call still lives.

Each process holds an OS lock on a file of its own, which the kernel frees however the process ends. That
proves life and death on one machine. Of a process on another machine there are only heartbeats.
"""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress

from stayhand.core.places import make_folder, write_private

HEARTBEAT_SECONDS = 5
SILENCE_MS = 20_000  # without a heartbeat for this long, a process is taken to have stopped

# Folder -> this process's id there. A POSIX lock is dropped when its process closes any handle to the file,
# so a process never probes its own.
_mine: dict[str, str] = {}
_claiming = threading.Lock()


def _forget() -> None:
    global _claiming
    _mine.clear()
    _claiming = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def _try_lock(handle: int, *, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


class Presence:
    """The locks in one folder. With no folder, there is only this process."""

    def __init__(self, folder: str | None) -> None:
        self._folder = os.path.realpath(folder) if folder else None
        self._place: str | None = None

    def me(self) -> str:
        """This process as an owner: "PLACE.PROCESS". The lock is taken on first use, and kept until exit."""
        if self._folder is None:
            return "memory"
        if self._folder not in _mine:
            with _claiming:
                if self._folder not in _mine:
                    make_folder(self._folder)
                    if self._here() is None:
                        write_private(os.path.join(self._folder, "place"), os.urandom(6).hex().encode())
                    owner = f"{self._here()}.{os.urandom(6).hex()}"
                    # Locked before it has its name, so that a sweep never takes it for a dead process's.
                    draft = os.path.join(self._folder, f"new-{owner}")
                    _try_lock(os.open(draft, os.O_RDWR | os.O_CREAT, 0o600), shared=False)
                    os.rename(draft, os.path.join(self._folder, owner))
                    _mine[self._folder] = owner
        return _mine[self._folder]

    def _here(self) -> str | None:
        if self._place is None and self._folder:
            with suppress(FileNotFoundError), open(os.path.join(self._folder, "place")) as file:
                self._place = file.read()
        return self._place

    def holds_lock(self, owner: str) -> bool | None:
        """Whether the owner provably lives or has provably ended. None if its lock is on another machine."""
        if self._folder is None or owner == _mine.get(self._folder):
            return True
        place, _, process = owner.partition(".")
        if place != self._here() or not process.isalnum():
            return None
        try:
            handle = os.open(os.path.join(self._folder, owner), os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            return not _try_lock(handle, shared=True)
        finally:
            os.close(handle)

    def sweep(self) -> None:
        """Remove the files of processes that have ended."""
        if self._folder and os.path.isdir(self._folder):
            for owner in os.listdir(self._folder):
                if self.holds_lock(owner) is False:
                    with suppress(OSError):
                        os.unlink(os.path.join(self._folder, owner))
