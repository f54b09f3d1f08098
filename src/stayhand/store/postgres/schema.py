"""Bringing a database's tables up to date, once, however many processes start together."""

from __future__ import annotations

import re
from hashlib import blake2b

from stayhand.core.errors import StoreError
from stayhand.store.base import migrations, too_new
from stayhand.store.postgres.connections import SCHEMA, Connection
from stayhand.store.postgres.pipeline import Statement

STEPS = migrations("postgres")
LATEST = STEPS[-1][0]

# The shared migrations are spelt for SQLite. "C" sorts text by its bytes, as SQLite does, on any server.
_SPELLINGS = (
    (r"\)\s*WITHOUT ROWID", ")"),
    (r"\bBLOB\b", "BYTEA"),
    (r"\bREAL\b", "DOUBLE PRECISION"),
    (r"(?<!::)(?<!AS )\bTEXT\b(?! COLLATE|\[)", 'TEXT COLLATE "C"'),
)


def lock_number(name: str) -> int:
    """The number of an advisory lock. Unlike a row's lock it is granted in turn, and needs no row."""
    return int.from_bytes(blake2b(f"stayhand {name}".encode(), digest_size=8).digest()) >> 1


def version(db: Connection) -> int:
    """The number of the last migration, or 0. It may be called inside a transaction."""
    sql = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = $1 AND tablename = 'format'"
    if not db.execute(sql, (SCHEMA,)).fetchone():
        return 0
    found: int = db.execute(f"SELECT version FROM {SCHEMA}.format").fetchall()[0]["version"]
    if found > LATEST:
        raise too_new(found, LATEST)
    return found


def migrate(db: Connection, *, keep: bool = True) -> None:
    """One transaction: it is all there, or none of it. Those who come second wait, and find nothing to do."""
    db.patience = None  # an index on a large table takes as long as it takes
    limits = ("SET LOCAL statement_timeout = 0", "SET LOCAL idle_in_transaction_session_timeout = '10s'")
    lock = f"SELECT pg_advisory_xact_lock({lock_number('format')})"
    db.begin("ISOLATION LEVEL READ COMMITTED", [Statement(sql, once=True) for sql in (*limits, lock)])
    if not (found := version(db)):
        _begin_schema(db)
    for number, path in STEPS:
        if number > found:
            with open(path, encoding="utf-8") as file:
                db.execute(_translate(file.read()).encode())
    db.execute("UPDATE format SET version = $1", (LATEST,))
    db.execute("COMMIT" if keep else "ROLLBACK")


def _begin_schema(db: Connection) -> None:
    if (encoding := db.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise StoreError(
            "STORE_UNAVAILABLE",
            f"The database's encoding is {encoding}, which cannot hold all text. Create one with ENCODING UTF8.",
        )
    # IF NOT EXISTS would still need the right to create it, which a user who was handed the schema may lack.
    if not db.execute("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = $1", (SCHEMA,)).fetchone():
        db.execute(f"CREATE SCHEMA {SCHEMA}")
    db.execute("CREATE TABLE format (version INTEGER NOT NULL); INSERT INTO format VALUES (0)")


def _translate(sql: str) -> str:
    for pattern, spelling in _SPELLINGS:
        sql = re.sub(pattern, spelling, sql)
    return sql
