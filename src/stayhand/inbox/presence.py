"""Whether the process behind a call still lives.

Each process holds an OS lock on a file of its own, which the kernel frees however the process ends. That
proves life and death on one machine. Of a process on another machine there are only heartbeats.
"""

from __future__ import annotations

import _thread
import os
import time
from contextlib import suppress
from io import FileIO

from stayhand.core.hashes import blake2b
from stayhand.core.places import make_folder, write_private
from stayhand.store.locks import lock_file

HEARTBEAT_SECONDS = 5
SILENCE_MS = 20_000  # without a heartbeat for this long, a process is taken to have stopped
_PLACE_FILE = "place"
_FORGOTTEN_SECONDS = 7 * 86_400


class _Claim:
    """This process's file in a folder, and the handle that holds its lock."""

    def __init__(self, owner: str, handle: int) -> None:
        self.owner, self.handle, self.status = owner, handle, os.fstat(handle)


_mine: dict[str, _Claim] = {}  # by folder
_claiming = _thread.allocate_lock()


def _forget() -> None:
    """A forked child shares its parent's locks until it closes them, and would keep a dead parent alive."""
    global _claiming
    while _mine:
        os.close(_mine.popitem()[1].handle)
    _claiming = _thread.allocate_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


class Presence:
    """The locks in one folder. With no folder, there is only this process.

    `shared`: the store is elsewhere, so a copy of the folder, as in a machine's image, serves the same store.
    """

    def __init__(self, folder: str | None, *, shared: bool = False) -> None:
        self.folder = os.path.realpath(folder) if folder else ""
        self._shared = shared

    def me(self) -> str:
        """This process as an owner: "PLACE.PROCESS". The lock is taken on first use, and kept until exit."""
        if not self.folder:
            return "memory"
        with _claiming:
            claim = _mine.get(self.folder)
            if claim is None or not self._is_on_disk(claim):
                lost, process = claim, _process(claim.owner) if claim else os.urandom(6).hex()
                claim = _mine[self.folder] = self._claim(process)
                if lost:
                    os.close(lost.handle)
                self._sweep()
        return claim.owner

    def _is_on_disk(self, claim: _Claim) -> bool:
        try:
            return os.path.samestat(os.stat(f"{self.folder}/{claim.owner}"), claim.status)
        except FileNotFoundError:
            return False

    def _claim(self, process: str) -> _Claim:
        make_folder(self.folder)
        if self._here() is None:
            write_private(f"{self.folder}/{_PLACE_FILE}", os.urandom(6).hex().encode())
        owner = f"{self._here()}.{process}"
        # Locked before it has its name, so that a sweep never takes it for a dead process's.
        draft = f"{self.folder}/new-{os.urandom(6).hex()}"
        lock_file(handle := os.open(draft, os.O_RDWR | os.O_CREAT, 0o600), shared=False)
        os.replace(draft, f"{self.folder}/{owner}")
        return _Claim(owner, handle)

    def _here(self) -> str | None:
        """The name of the place in which this folder's locks can be seen."""
        try:
            with FileIO(f"{self.folder}/{_PLACE_FILE}") as file:
                name, status = file.readall(), os.fstat(file.fileno())
        except FileNotFoundError:
            return None
        if not self._shared:
            return name.decode(errors="replace")
        from stayhand.core.machine import boot

        this_copy = f"{boot()} {status.st_dev} {status.st_ino}"
        return blake2b(name + this_copy.encode(), digest_size=6).hexdigest()

    def holds_lock(self, owner: str) -> bool | None:
        """Whether the owner provably lives or has provably ended. None if its lock is on another machine."""
        claim = _mine.get(self.folder)
        if not self.folder or (claim and _process(owner) == _process(claim.owner)):
            return True
        if not _process(owner).isalnum() or owner.partition(".")[0] != self._here():
            return None
        return self._is_locked(owner)

    def _is_locked(self, name: str) -> bool:
        try:
            with FileIO(f"{self.folder}/{name}") as file:
                return not lock_file(file.fileno(), shared=True)
        except FileNotFoundError:
            return False

    def _sweep(self) -> None:
        """Remove the files of processes that have ended. Of those from another place, only age can tell."""
        here, long_ago = f"{self._here()}.", time.time() - _FORGOTTEN_SECONDS
        for name in set(os.listdir(self.folder)) - {_PLACE_FILE}:
            with suppress(OSError):
                path = f"{self.folder}/{name}"
                if (name.startswith(here) or os.path.getmtime(path) < long_ago) and not self._is_locked(name):
                    os.unlink(path)


def _process(owner: str) -> str:
    return owner.partition(".")[2]
