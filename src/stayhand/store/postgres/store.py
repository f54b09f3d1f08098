"""One project's store in a PostgreSQL database, which any number of machines and projects share."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from hashlib import sha256

import psycopg
from psycopg.pq.abc import PGresult
from psycopg.rows import DictRow

from stayhand.core.errors import StoreError
from stayhand.core.places import try_writing
from stayhand.store import identity as identities
from stayhand.store import whereabouts
from stayhand.store.base import GENESIS, NEW_PROJECT, Ahead, Head, Identity, Query, Row, Store, Tx, too_new
from stayhand.store.postgres import schema
from stayhand.store.postgres.connections import BUSY_SECONDS, STALL_SECONDS, Connection, Loan, database
from stayhand.store.postgres.listener import DEAF_POLL_SECONDS, Listener
from stayhand.store.postgres.rehearsal import Guesses, Rehearsal
from stayhand.store.postgres.transaction import PostgresTx
from stayhand.store.sqlite import DATABASE, SqliteStore
from stayhand.store.transaction import Steps, Transaction, release

RESOLVE_SECONDS = 5
_LOCK = (
    f"SELECT set_config('idle_in_transaction_session_timeout', '{STALL_SECONDS}s', true),"
    " set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(?)"  # see `durable_commit`
)
# A statement of its own after the lock, so that it sees the last writer's commit and reads the clock after it.
_HEAD = (
    "SELECT version, (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now,"
    " format.tableoid::bigint AS edition, seq, hash, roster_seq, paused, key_check"
    " FROM format LEFT JOIN projects ON project = ?"
)
# That timeout misses a writer that was suspended in the middle of a batch or of a long reply.
_EVICT = (
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
    " WHERE locktype = 'advisory' AND granted AND ((classid::bigint << 32) | objid::bigint) = $1"
    " AND datname = current_database() AND wait_event_type = 'Client'"
    " AND query_start < clock_timestamp() - $2 * interval '1 second'"
)


class _Place:
    """What follows from knowing which project this is."""

    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.key_check = identities.key_check(identity)
        self.guesses = Guesses()
        self._lock = schema.lock_number(identity.project)

    def begin_reading(self, db: Connection) -> list[PGresult]:
        head = db.batches.statement(_HEAD, (self.identity.project,))
        return db.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY", [head])

    def begin_writing(self, db: Connection, queries: Collection[Query] = ()) -> list[PGresult]:
        """The project's row, and then the queries' answers, unless one of them failed."""
        try:
            return self._lock_head(db, queries)
        except psycopg.errors.LockNotAvailable:
            db.execute("ROLLBACK")
            if not db.execute(_EVICT, (self._lock, STALL_SECONDS)).fetchone():
                raise
        except (psycopg.DataError, psycopg.NotSupportedError, psycopg.ProgrammingError):
            # The project's row may tell why, as after a newer program's migration.
            db.execute("ROLLBACK")
        return self._lock_head(db, ())

    def _lock_head(self, db: Connection, queries: Collection[Query]) -> list[PGresult]:
        reads = (_LOCK, (self._lock,)), (_HEAD, (self.identity.project,)), *queries
        return db.begin("ISOLATION LEVEL READ COMMITTED", [db.batches.statement(*each) for each in reads])[1:]


class PostgresStore(Store):
    """`folder` holds the project's identity, unless `key` gives it. `moving` is for `store move` alone."""

    shared = True

    def __init__(self, url: str, folder: str, key: str | None = None, *, moving: bool = False) -> None:
        self.database = database(url)
        self._folder = folder
        self._moving = moving
        self._place = _Place(whereabouts.parse_project_key(key)) if key else None
        self._keyed = bool(key)
        self._expected = bool(key)  # whether the database is known to have held the project
        self._migrated = False
        self._listener: Listener | None = None
        self._empty = SqliteStore(None)

    def read(self) -> AbstractContextManager[Tx]:
        return Transaction(self._transaction(writing=False))

    def write(self, *, durable: bool = True) -> AbstractContextManager[Tx]:
        """Every commit is durable: a crash of PostgreSQL is a power cut that the agents live through."""
        return Transaction(self._transaction(writing=True))

    def write_for(self, ahead: Ahead, *, durable: bool) -> AbstractContextManager[Tx]:
        return Transaction(self._transaction(writing=True, queries=ahead.queries))

    def rehearse(self, act: Callable[[Tx], object]) -> Ahead:
        place = self._place
        return Rehearsal(place.identity, place.guesses).of(act) if place else Ahead()

    def try_writing(self) -> None:
        with self.read() as tx:
            started = tx.head.seq > 0
        if started:
            super().try_writing()
            return
        try:
            with closing(self.database.connect()) as db:
                schema.migrate(db, keep=False)
            if not self._keyed:
                try_writing(self._folder)
        except psycopg.Error as error:
            raise self.database.explain(error) or error from error
        except OSError as error:
            raise self._unusable_folder(error) from None

    def pause(self) -> None:
        if self._place is None:
            time.sleep(DEAF_POLL_SECONDS)
            return
        self._listener = self._listener or Listener(self.database, self._place.identity.project)
        self._listener.pause()

    def close(self) -> None:
        self.database.close()

    def _transaction(self, *, writing: bool, queries: Collection[Query] = ()) -> Steps:
        try:
            place = self._prepare(writing)
            if place is None:
                with self._empty.read() as nothing:
                    yield nothing
                return
            expected = self._expected
            turn = self.database.turn(place.identity.project)
            loan: Loan = []

            def end() -> None:
                self.database.give_back(loan)
                if writing:
                    release(turn)

            try:
                if writing and not turn.acquire(timeout=BUSY_SECONDS):
                    raise self.database.busy()
                begin = partial(place.begin_writing, queries=queries) if writing else place.begin_reading
                db, (head, *answers) = self.database.take(loan, begin)
                row = db.batches.rows(head)[0]
                tx = self._enter(db, place, row, writing, expected)
                tx.edition = row["edition"]
                if row["seq"] is not None:
                    tx.keep(queries, answers)
                yield tx
                lost = tx.commit(writing=writing)
                end()
            except BaseException:  # which may have interrupted `end` itself
                end()
                raise
            if lost and writing:
                self._resolve(place, tx, row["seq"] or 0, lost)
            if not self._expected and (writing or row["seq"] is not None) and not self._moving:
                with suppress(OSError):  # a reader need not own the folder
                    whereabouts.mark(self._folder)
                self._expected = True
        except psycopg.Error as error:
            raise self.database.explain(error) or error from error
        for action in tx.committed:
            action()

    def _prepare(self, writing: bool) -> _Place | None:
        """Find the identity and the tables, or for a writer make them. None if there is nothing to read."""
        if not self._keyed:
            self._follow_folder(writing)
        if not self._migrated:
            version = self.database.borrow(schema.version)
            if version == 0:
                self._check_absent(self._expected)
                if not writing:
                    return None
            if version < schema.LATEST:
                with closing(self.database.connect()) as db:
                    schema.migrate(db)
            self._migrated = True
        return self._place

    def _follow_folder(self, create: bool) -> None:
        """Be the project that the folder stands for now, as any process that started now would."""
        try:
            found = identities.load(self._folder)
            if self._place and found == self._place.identity:
                self._expected = self._expected or whereabouts.is_marked(self._folder)
                return
            if self._place and found is None:
                raise identities.gone(self._folder)
            self._expected = whereabouts.is_marked(self._folder)
            if found is None and self._expected:
                raise identities.lost(self._folder)
            if found is None and create:
                found = identities.create(self._folder)
            if found:
                self._place, self._listener = _Place(found), None
        except OSError as error:
            raise self._unusable_folder(error) from None

    def _unusable_folder(self, error: OSError) -> StoreError:
        return StoreError(
            "STORE_UNAVAILABLE",
            f"Cannot use {self._folder}: {error.strerror}. Check who owns it, or set {whereabouts.KEY_VARIABLE}.",
        )

    def _enter(self, db: Connection, place: _Place, row: Row, writing: bool, expected: bool) -> PostgresTx:
        if row["version"] > schema.LATEST:  # a newer program has migrated it while this one ran
            raise too_new(row["version"], schema.LATEST)
        if row["seq"] is not None:
            if row["key_check"] != place.key_check:
                raise StoreError(
                    "STORE_DAMAGED",
                    f"This machine's key for {place.identity.project} is not the one that the database knows. "
                    f"Set {whereabouts.KEY_VARIABLE} from `stayhand store key` on a machine where it works.",
                )
            head = Head(row["seq"], row["hash"], row["roster_seq"], row["paused"])
            return PostgresTx(db, place.identity, head, row["now"], place.guesses)
        self._check_absent(expected)
        tx = PostgresTx(db, place.identity, Head(), row["now"], place.guesses)
        if writing:
            tx.run(NEW_PROJECT, (tx.project, GENESIS, place.key_check))
        return tx

    def _check_absent(self, expected: bool) -> None:
        """The database lacks the project. Starting it afresh must not drop its caps and unknown outcomes."""
        if expected:
            raise StoreError(
                "STORE_MOVED",
                f"The database {self.database.name} does not hold this project, which was in PostgreSQL before. "
                "Check STAYHAND_DB, or restore a backup.",
            )
        if not self._moving and os.path.exists(os.path.join(self._folder, DATABASE)):
            raise StoreError(
                "STORE_NOT_MOVED",
                "STAYHAND_DB is set, but this project's store is still SQLite. Run: stayhand store move",
            )

    def _resolve(self, place: _Place, tx: PostgresTx, began_at: int, lost: psycopg.Error) -> None:
        """The reply to COMMIT was lost. Return if the commit is there, and otherwise raise."""

        def last_event(db: Connection) -> DictRow | None:
            # Under the lock, so that the commit in doubt has ended one way or the other.
            place.begin_writing(db)
            sql = "SELECT body FROM events WHERE project = $1 AND seq = $2"
            event = db.execute(sql, (tx.project, tx.head.seq)).fetchone()
            db.send(db.durable_commit())
            return event

        deadline = time.monotonic() + RESOLVE_SECONDS
        while tx.head.seq > began_at and time.monotonic() < deadline:
            try:
                event = self.database.borrow(last_event)
            except psycopg.OperationalError:
                time.sleep(0.1)
                continue
            if event and sha256(event["body"].encode()).hexdigest() == tx.head.hash:
                return
            raise lost
        raise StoreError(
            "STORE_UNAVAILABLE",
            f"The database {self.database.name} went away during a commit, which may or may not have been saved. "
            "Look once it is back, before you try again.",
        )
