"""A door's word that it is tracing a result which its caller already has.

Until that is done, no call of the run may be judged, in any process. So the door writes the run's id in a file beside
the store, and holds the file's lock. An id with no lock was left by a door that died, and its run has read something
unseen. Only a SQLite store has the file: one that other machines share could not make them wait.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from stayhand.core.errors import StoreError
from stayhand.store.locks import lock_file

WAIT_SECONDS = 5
_READERS_WAIT_SECONDS = 1
_MAX_BYTES = 2048


class Pledge:
    """One at a time in a project. With no folder, none can be made."""

    def __init__(self, folder: str | None) -> None:
        self._path = folder and os.path.join(folder, "untraced") if os.name == "posix" else None

    def cover(self, run: str, work: Callable[[], object]) -> bool:
        """Do the work under a pledge, which is broken if it raises. False, with nothing done, if none can be made."""
        if not self._path:
            return False
        handle, note, made = None, f"{run}\n".encode(), False
        try:
            with suppress(OSError):
                handle = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
                free = lock_file(handle, shared=False) and not _run_in(handle)
                made = free and os.write(handle, note) == len(note)
            if made and handle is not None:
                work()
                _clear(handle)
            return made
        finally:
            if handle is not None:
                os.close(handle)

    def wait(self, bears: Callable[[str], bool], broken: Callable[[str], object]) -> None:
        """Outwait a pledge whose run `bears` on the caller's. The run of one that is `broken` is handed over."""
        if not self._path:
            return
        try:
            handle = os.open(self._path, os.O_RDWR)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise StoreError(
                "STORE_UNAVAILABLE",
                f"{self._path} cannot be used ({error.strerror}). Check that its disk is not read-only, and that "
                "you own its folder.",
            ) from None
        try:
            _outwait(handle, bears, broken)
        finally:
            os.close(handle)

    def outlast(self) -> None:
        """For one who only looks, so that a read which has been answered does not show as running."""
        if not self._path:
            return
        with suppress(OSError), open(self._path, "rb", buffering=0) as file:
            deadline, handle = time.monotonic() + _READERS_WAIT_SECONDS, file.fileno()
            while _run_in(handle) and not lock_file(handle, shared=True) and time.monotonic() < deadline:
                time.sleep(0.0005)


def _outwait(handle: int, bears: Callable[[str], bool], broken: Callable[[str], object]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while run := _run_in(handle):
        if lock_file(handle, shared=False):
            if run := _run_in(handle):  # it may just have been kept
                broken(run)
                _clear(handle)
            return
        if not bears(run):
            return
        if time.monotonic() > deadline:
            raise StoreError(
                "STORE_BUSY",
                f"A proxy of this run has not stored its last result in {WAIT_SECONDS} s. "
                "End or resume that process, then try again.",
            )
        time.sleep(0.0005)


def _run_in(handle: int) -> str:
    return os.pread(handle, _MAX_BYTES, 0).partition(b"\n")[0].decode(errors="replace")


def _clear(handle: int) -> None:
    """Overwritten, since truncating a file takes many times as long."""
    os.pwrite(handle, b"\n", 0)
