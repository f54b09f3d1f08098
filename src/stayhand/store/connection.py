"""One connection to a SQLite database, with locks that outlast SQLite's own (see `locks`).

The offsets are those of SQLite's file format. Only Linux has locks that can stand beside SQLite's.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # without `datetime`, which `sqlite3` imports and a hook would pay for
import os
import sys
from contextlib import suppress
from io import FileIO

from stayhand.store.base import Identity

if sys.platform == "linux":
    import fcntl

    from stayhand.store.locks import Queue, lock_bytes

# In the database. Whoever can lock these alone deletes the log.
_IN_USE = (0x40000002, 510)
# In the log's index. Whoever can lock this alone empties the index, and a process that has it mapped gets SIGBUS.
_INDEX_IN_USE = (128, 1)
# In the index too. It takes this lock to copy the log into the database, under a reader's snapshot.
_READING = (123, 1)


class Connection(sqlite3.Connection):
    identity: Identity
    key_check: str
    edition: int
    _database: FileIO | None = None
    _index: FileIO | None = None
    _files: tuple[tuple[str, os.stat_result], ...] = ()

    def attach(self, path: str, opened: os.stat_result) -> None:
        """Note which database and which index of its log this connection has, and lock them as in use."""
        index = f"{path}-shm"
        self._files = ((path, opened), (index, os.stat(index)))
        if sys.platform == "linux":  # elsewhere, closing these would only drop the locks of other connections
            self._database, self._index = FileIO(path), FileIO(index)
            self._queue = Queue(self._index.fileno())
            lock_bytes(self._database.fileno(), fcntl.F_RDLCK, *_IN_USE)
            lock_bytes(self._index.fileno(), fcntl.F_RDLCK, *_INDEX_IN_USE)

    def is_on_disk(self) -> bool:
        """Whether its files are still those that another process would open."""
        try:
            return all(os.path.samestat(os.stat(path), opened) for path, opened in self._files)
        except (FileNotFoundError, NotADirectoryError):
            return False

    def begin_reading(self) -> None:
        if sys.platform == "linux" and self._index:
            lock_bytes(self._index.fileno(), fcntl.F_RDLCK, *_READING)
        self.execute("BEGIN")

    def begin_writing(self, seconds: float) -> bool:
        """False if another writer kept the lock for that long."""
        if sys.platform == "linux" and self._index and not self._queue.take(seconds):
            return False
        self.execute("BEGIN IMMEDIATE")
        return True

    def end(self) -> None:
        """Roll back what is not committed, and free the transaction's locks. It may be repeated."""
        try:
            self.rollback()
        finally:
            if sys.platform == "linux" and self._index:
                fcntl.flock(self._index, fcntl.LOCK_UN)
                lock_bytes(self._index.fileno(), fcntl.F_UNLCK, *_READING)

    def close(self) -> None:
        # The last connection folds its log into the database, unless a lock is in the way. Ours stays in the
        # way if the files were replaced, as that log belongs to another database.
        with suppress(OSError):
            if self._database and self.is_on_disk():
                self._database.close()
        with suppress(sqlite3.ProgrammingError):  # it never opened
            super().close()
        for file in filter(None, (self._database, self._index)):
            file.close()

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()
        elif self._database:
            self._database.close()
