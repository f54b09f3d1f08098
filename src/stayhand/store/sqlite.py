"""The SQLite engine: one database in WAL mode, and one owner-only file for each held payload.

Payloads stay out of the database because a deleted row lives on in the WAL while any reader is open.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # without `datetime`, which `sqlite3` imports and a hook would pay for
import _thread
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import Any

from stayhand.core.errors import StoreError
from stayhand.core.ids import now_ms
from stayhand.core.places import make_folder, try_writing
from stayhand.store import disk, forks
from stayhand.store import identity as identities
from stayhand.store.base import GENESIS, NEW_PROJECT, Head, Identity, Row, Store, Tx, migrations, too_new
from stayhand.store.connection import Connection
from stayhand.store.transaction import Steps, Transaction, release

DATABASE = "store.db"
SIGNAL_FILE = "bell"  # writers change it, and waiters poll it
BUSY_SECONDS = 10
POLL_SECONDS = 0.03
SHORT_LOG_BYTES = 400_000
_HEAD = "SELECT seq, hash, roster_seq, paused, key_check FROM projects WHERE project = ?"


class SqliteTx(Tx):
    engine = "sqlite"
    _notified = False

    def __init__(self, db: Connection, head: Head, shelf: str | None) -> None:
        super().__init__(db.identity, head, now_ms())
        self._db, self.edition = db, db.edition
        self._shelf = shelf  # None for a store in memory, which holds no payloads

    def one(self, sql: str, params: Sequence[Any] = ()) -> Row | None:
        row: Row | None = self._db.execute(sql, params).fetchone()
        return row

    def all(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        return self._db.execute(sql, params).fetchall()

    def stream(self, sql: str, params: Sequence[Any] = ()) -> Iterator[Row]:
        return self._db.execute(sql, params)

    def run(self, sql: str, params: Sequence[Any] = ()) -> None:
        self._db.execute(sql, params)

    def changed(self, sql: str, params: Sequence[Any] = ()) -> int:
        return self._db.execute(sql, params).rowcount

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._db.executemany(sql, rows)

    def hold(self, name: str, payload: bytes, *, durable: bool = False) -> None:
        if self._shelf is None:
            return
        path = f"{self._shelf}/{name}"
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0), 0o600)
        try:
            while payload:
                payload = payload[os.write(handle, payload) :]
            if durable:
                os.fsync(handle)
        except OSError:
            disk.erase(path)
            raise
        finally:
            os.close(handle)

    def held(self, name: str) -> bytes | None:
        if self._shelf is None:
            return None
        try:
            with open(f"{self._shelf}/{name}", "rb") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def release(self, name: str) -> None:
        if self._shelf is not None:
            self.committed.append(lambda: disk.erase(f"{self._shelf}/{name}"))

    def held_names(self) -> list[str]:
        return os.listdir(self._shelf) if self._shelf and os.path.isdir(self._shelf) else []

    def notify(self) -> None:
        if self._shelf is not None and not self._notified:
            self._notified = True
            self.committed.append(lambda: disk.notify(f"{self._shelf}/../{SIGNAL_FILE}"))


class SqliteStore(Store):
    """The store in a folder or, with no folder, in memory."""

    shared = False

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.path = os.path.join(folder, DATABASE) if folder else ":memory:"
        self._shelf = os.path.join(folder, "held") if folder else None
        self._steps = migrations("sqlite")
        self._in_memory = None if folder else identities.fresh()
        self._editions = 0  # how often it has been opened
        self._heard = b""
        self._empty: SqliteStore | None = None
        self._idle: list[Connection] = []
        self._writing = _thread.RLock()
        if folder:
            forks.stores.add(self)

    def read(self) -> AbstractContextManager[Tx]:
        if self.folder and not self._editions and not os.path.exists(self.path):
            self._empty = self._empty or SqliteStore(None)
            return self._empty.read()
        return Transaction(self._transaction(writing=False, durable=False))

    def write(self, *, durable: bool = True) -> AbstractContextManager[Tx]:
        return Transaction(self._transaction(writing=True, durable=durable))

    def try_writing(self) -> None:
        if self._editions or not self.folder or os.path.exists(self.path):
            super().try_writing()
            return
        try:
            try_writing(self.folder)
        except OSError as error:
            raise self._explain(error) from error

    def pause(self) -> None:
        try:
            signal = os.open(os.path.join(self.folder or os.devnull, SIGNAL_FILE), os.O_RDONLY)
        except OSError:
            time.sleep(POLL_SECONDS)
            return
        try:
            for _ in range(int(1 / POLL_SECONDS)):
                os.lseek(signal, 0, os.SEEK_SET)
                heard, self._heard = self._heard, os.read(signal, 8)
                if heard != self._heard:
                    return
                time.sleep(POLL_SECONDS)
        finally:
            os.close(signal)

    def close(self) -> None:
        use = object()
        try:
            forks.enter(use)
            with suppress(IndexError):  # another thread may take the last
                while True:
                    self._idle.pop().close()
        finally:
            forks.leave(use)

    def size(self) -> int:
        return sum(os.path.getsize(path) for path in (self.path, f"{self.path}-wal") if os.path.exists(path))

    def compact(self) -> None:
        try:
            with closing(self._connect()) as db:  # closing it frees the writers' lock
                if not db.begin_writing(BUSY_SECONDS):
                    raise self._busy()
                # Until it is merged, the index keeps what was taken out of it.
                db.executescript("INSERT INTO traced_index (traced_index) VALUES ('optimize')")
                sql = "SELECT 50 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count"
                if db.execute(sql).fetchall()[0][0]:  # a few pages are not worth holding up every writer
                    db.execute("VACUUM")
                db.executescript("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def leave(self) -> None:
        # The last connection to close folds the log into the database, which takes several syncs. A short
        # log is cheaper for the next process to read.
        with suppress(OSError):
            if os.path.getsize(f"{self.path}-wal") > SHORT_LOG_BYTES:
                self.close()

    def _transaction(self, *, writing: bool, durable: bool) -> Steps:
        use = object()
        taken: list[Connection] = []
        # Threads queue on a lock of ours, which is fair and quick, and not in a sleeping retry loop.
        exclusive = writing or self.folder is None

        def end() -> None:
            while taken:
                with suppress(sqlite3.Error):
                    taken[0].end()
                self._idle.append(taken.pop())
            if exclusive:
                release(self._writing)
            forks.leave(use)

        try:
            forks.enter(use)
            if exclusive and not self._writing.acquire(timeout=BUSY_SECONDS):
                raise self._busy()
            taken.append(db := self._take())
            tx = self._begin(db, writing)
            tx.durable = durable
            yield tx
            tx.save_head()
            db.execute("COMMIT")
            end()
            if tx.durable and self.folder:
                if not db.is_on_disk():
                    raise identities.gone(self.folder)
                disk.sync(f"{self.path}-wal")
        except BaseException as error:  # which may have interrupted `end` itself
            end()
            # Any other kind of database error, such as a broken constraint or bad SQL, is our fault.
            if isinstance(error, sqlite3.OperationalError | OSError) or type(error) is sqlite3.DatabaseError:
                raise self._explain(error) from error
            raise
        for action in tx.committed:
            action()

    def _take(self) -> Connection:
        with suppress(IndexError):
            if (db := self._idle.pop()).is_on_disk():
                return db
            db.close()
        # SQLite would give a new connection the log of any that this process still has to the same file.
        for store in list(forks.stores):
            if isinstance(store, SqliteStore) and not all(map(Connection.is_on_disk, list(store._idle))):
                store.close()
        return self._connect()

    def _begin(self, db: Connection, writing: bool) -> SqliteTx:
        if not writing:
            db.begin_reading()
        elif not db.begin_writing(BUSY_SECONDS):
            raise self._busy()
        # A newer program may have migrated it while this one ran.
        if writing and (found := db.execute("PRAGMA user_version").fetchone()[0]) > self._steps[-1][0]:
            raise too_new(found, self._steps[-1][0])
        row = db.execute(_HEAD, (db.identity.project,)).fetchone()
        if row is None:
            if db.execute("SELECT 1 FROM projects").fetchone():
                raise identities.lost(self.folder or "")
            if writing:
                db.execute(NEW_PROJECT, (db.identity.project, GENESIS, db.key_check))
            return SqliteTx(db, Head(), self._shelf)
        if row[4] == "moved":
            from stayhand.store.whereabouts import moved

            raise moved()
        if row[4] != db.key_check:
            raise identities.lost(self.folder or "")
        return SqliteTx(db, Head(*row[:4]), self._shelf)

    def _connect(self) -> Connection:
        identity = self._in_memory or self._find_or_create(self.folder or "")
        # Looked at first: if the file is replaced in between, the connection counts as out of date.
        status = os.stat(self.path) if self.folder else None
        db = Connection(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._migrate(db)
            if status:
                db.attach(self.path, status)
        except BaseException:
            db.close()
            raise
        self._editions += 1
        db.identity, db.key_check, db.edition = identity, identities.key_check(identity), self._editions
        db.row_factory = sqlite3.Row
        return db

    def _find_or_create(self, folder: str) -> Identity:
        existed = os.path.exists(self.path)
        if self._editions and not (existed and os.path.getsize(self.path)):
            raise identities.gone(folder)
        found = identities.load(folder)
        if found is None and existed:
            raise identities.lost(folder)
        found = found or identities.create(folder)
        make_folder(self._shelf or "")
        if not existed:
            # Made here, as SQLite's own default would let others read it. Its WAL copies this mode.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        return found

    def _migrate(self, db: sqlite3.Connection) -> None:
        latest = self._steps[-1][0]
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found > latest:
            raise too_new(found, latest)
        db.executescript(
            "PRAGMA fullfsync = ON; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 2000;"
            "PRAGMA secure_delete = ON;"  # or an erased summary would live on in a free page
            # A call changes a few bytes in each of some twenty pages, and every one is written and synced whole.
            "PRAGMA page_size = 2048"
        )
        _enter_wal(db)  # also a copy that `VACUUM INTO` made, which is in another mode
        if db.execute("PRAGMA user_version").fetchone()[0] == latest:
            return
        db.execute("BEGIN IMMEDIATE")
        found = db.execute("PRAGMA user_version").fetchone()[0]
        for number, path in self._steps:
            if number > found:
                for statement in _statements(path):
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {number}")
        db.execute("COMMIT")

    def _busy(self) -> StoreError:
        return StoreError(
            "STORE_BUSY",
            f"The store {self.path} stayed locked for {BUSY_SECONDS} s. "
            "End or resume the process that holds it, then try again.",
        )

    def _explain(self, error: BaseException) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return self._busy()
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return StoreError(
                "STORE_DAMAGED", f"The store {self.path} is damaged ({error}). Restore it from a backup."
            )
        return StoreError(
            "STORE_UNAVAILABLE",
            f"The store {self.path} cannot be used ({error}). "
            "Check that its disk is not full or read-only, and that you own its folder.",
        )


def _enter_wal(db: sqlite3.Connection) -> None:
    """Changing the journal mode fails at once, without the busy timeout, when first starts race."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _statements(path: str) -> Iterator[str]:
    statement = ""
    with open(path, encoding="utf-8") as file:
        for line in file:
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
