"""Connections to one database: how they are set up, the pool that a process shares, and what their errors mean."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import PipelineStatus, TransactionStatus
from psycopg.pq.abc import PGresult
from psycopg.rows import DictRow, dict_row
from psycopg.types.numeric import Int8BinaryDumper

from stayhand.core.errors import InputError, StoreError
from stayhand.store.postgres.pipeline import Pipeline, Statement

T = TypeVar("T")

SCHEMA = "stayhand"
POOL_SIZE = 8
# A writer that has stalled, such as a suspended process, loses the project's lock before the others give up.
STALL_SECONDS = 10
BUSY_SECONDS = 15
REPLY_SECONDS = 30

# Whatever the URL says wins. Without these, a host that vanishes holds a caller or a lock for hours.
_DEFAULTS = {
    "application_name": "stayhand",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_SETTINGS = (
    f"SELECT set_config('search_path', '{SCHEMA}', here), set_config('lock_timeout', '{BUSY_SECONDS}s', here),"
    " set_config('jit', 'off', here),"
    # A statement keeps its plan, and one made while a table was small would go on reading all of it.
    " set_config('enable_seqscan', 'off', here),"
    # A crash of PostgreSQL leaves the agents running, so a commit that it forgot would be acted on.
    " CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', here) END"
    " FROM (VALUES ({})) AS setting (here)"
)
_SESSION, _EACH_TIME = _SETTINGS.format("false"), Statement(_SETTINGS.format("true"))
COMMIT = Statement("COMMIT", once=True)


class _Number(Loader):
    """`sum` and `avg` give the int or float that SQLite would, and not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


_TYPES = AdaptersMap(psycopg.adapters)
_TYPES.register_loader("numeric", _Number)
_TYPES.register_dumper(int, Int8BinaryDumper)
_TYPES.register_dumper(bool, Int8BinaryDumper)


class Connection(psycopg.Connection[DictRow]):
    patience: float | None = REPLY_SECONDS
    # A pooler such as PgBouncer may give each transaction another session, so nothing can be kept in one:
    # no setting, no prepared statement and no LISTEN.
    pooled = False
    batches: Pipeline

    def send(self, statements: Sequence[Statement]) -> list[PGresult]:
        results: list[PGresult] = self.wait(self.batches.exchange(statements))
        return results

    def begin(self, how: str, statements: Sequence[Statement]) -> list[PGresult]:
        """Start a transaction and run the statements, in one round trip."""
        start = self._starting(f"BEGIN {how}")
        return self.send([*start, *statements])[len(start) :]

    def durable_commit(self) -> list[Statement]:
        """For a writer, whose own commit does not wait for the disk, and so frees the lock at once.

        A second transaction then waits for all that came before it, on synchronous replicas too. Whoever has the
        lock meanwhile waits in the same way, so nobody acts on a commit that a crash could take back.
        """
        return [*self._starting("COMMIT AND CHAIN"), Statement("SELECT setval('flush', 1)"), COMMIT]

    def _starting(self, sql: str) -> list[Statement]:
        return [Statement(sql), _EACH_TIME] if self.pooled else [Statement(sql)]

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """psycopg would wait for ever on a server that is frozen, since its kernel still answers."""
        if timeout is not None:
            return super().wait(gen, interval, timeout)
        try:
            return super().wait(gen, interval, self.patience)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no reply within {self.patience} s") from None


Loan = list[Connection]  # one user's place in the pool, and its connection once it has one


class Database:
    """A bounded pool. Get one with `database`, so that all of a process's projects share it."""

    def __init__(self, url: str) -> None:
        try:
            if not url.startswith(("postgresql://", "postgres://")):
                raise ValueError
            given = conninfo_to_dict(url)
            # A bare @ or / in the password leaves part of it in these, which messages quote.
            if any("@" in str(given.get(part, "")) for part in ("host", "port", "dbname")):
                raise ValueError
        except (psycopg.Error, ValueError):  # libpq's own message would quote the password
            raise InputError(
                "BAD_INPUT",
                "STAYHAND_DB is not a PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
                "with any special character of the password percent-encoded.",
            ) from None
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
        self.name = f"{given.get('dbname', '')} on {given.get('host', 'this machine')}"
        self._reset()

    def _reset(self) -> None:
        self._idle: list[Connection] = []
        # Who has each place in the pool. Unlike a semaphore's count, this cannot be left wrong by an interrupt.
        self._users: dict[int, Loan] = {}
        self._turns: dict[str, threading.RLock] = {}

    def turn(self, project: str) -> threading.RLock:
        """Writers of one project queue here, so that only the one in front takes up a connection."""
        return self._turns.get(project) or self._turns.setdefault(project, threading.RLock())

    def connect(self) -> Connection:
        """A connection outside the pool, which the caller closes."""
        db = Connection.connect(
            autocommit=True,
            row_factory=dict_row,
            cursor_factory=psycopg.RawCursor,
            context=_TYPES,
            prepare_threshold=None,  # psycopg would drop our prepared statements with its own
            **self._settings,
        )
        try:
            # A pooler makes up the process id that it tells its clients.
            db.pooled = (
                db.execute("SELECT pg_backend_pid() AS pid").fetchall()[0]["pid"] != db.info.backend_pid
            )
            db.batches = Pipeline(db, prepares=not db.pooled)
            if not db.pooled:
                db.execute(_SESSION)
        except BaseException:
            db.close()
            raise
        return db

    def take(self, loan: Loan, begin: Callable[[Connection], T]) -> tuple[Connection, T]:
        """A connection on which `begin` has succeeded, and what that gave. Call `give_back`, even if it raises."""
        deadline = time.monotonic() + BUSY_SECONDS
        while not any(self._users.setdefault(place, loan) is loan for place in range(POOL_SIZE)):
            if time.monotonic() > deadline:
                raise self.busy()
            time.sleep(0.002)
        with suppress(IndexError):
            loan.append(self._idle.pop())
        if loan:
            try:
                return loan[0], begin(loan[0])
            except psycopg.Error:
                if not loan[0].broken:
                    raise
            # The server has restarted since this was last used. Nothing has been done on it yet.
            loan.pop().close()
            self.close()
        loan.append(self.connect())
        return loan[0], begin(loan[0])

    def give_back(self, loan: Loan) -> None:
        """It may be repeated."""
        if loan and _is_reusable(loan[0]):
            self._idle.append(loan.pop())
        elif loan:
            loan[0].close()
            loan.clear()
        for place, user in list(self._users.items()):
            if user is loan:
                del self._users[place]

    def borrow(self, use: Callable[[Connection], T]) -> T:
        loan: Loan = []
        try:
            return self.take(loan, use)[1]
        finally:
            self.give_back(loan)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for db in idle:
            db.close()

    def busy(self) -> StoreError:
        return StoreError(
            "STORE_BUSY",
            f"The database {self.name} stayed locked for {BUSY_SECONDS} s. "
            "Look for what holds it in pg_stat_activity, then try again.",
        )

    def explain(self, error: psycopg.Error) -> StoreError | None:
        """The error as a user should read it, or None if it is our fault: bad SQL or a broken constraint."""
        state = error.sqlstate or ""
        said = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
        if state == "55P03":
            return self.busy()
        if state in ("42P01", "XX001", "XX002"):
            return StoreError(
                "STORE_DAMAGED", f"The database {self.name} is damaged ({said}). Restore it from a backup."
            )
        if isinstance(error, psycopg.OperationalError) or state in ("25006", "25P03", "42501"):
            return StoreError(
                "STORE_UNAVAILABLE",
                f"The database {self.name} cannot be used ({said}). Check STAYHAND_DB, "
                "that PostgreSQL runs and takes writes, and that the user owns the database.",
            )
        return None


def _is_reusable(db: Connection) -> bool:
    if db.closed or db.pgconn.pipeline_status != PipelineStatus.OFF:
        return False
    if db.pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
        try:
            db.execute("ROLLBACK")
        except psycopg.Error:
            return False
    return db.pgconn.transaction_status == TransactionStatus.IDLE


_DATABASES: dict[str, Database] = {}


def database(url: str) -> Database:
    url = url.strip()
    return _DATABASES.get(url) or _DATABASES.setdefault(url, Database(url))


def _after_fork() -> None:
    """The parent's connections stay the parent's: psycopg closes none that another process opened."""
    for each in _DATABASES.values():
        each._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
