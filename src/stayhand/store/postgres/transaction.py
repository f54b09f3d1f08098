"""One PostgreSQL transaction: writes that travel with the next read, and payloads that are stored encrypted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import count
from typing import Any

import psycopg
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from psycopg.pq.abc import PGresult

from stayhand.core.errors import InputError
from stayhand.store.base import Head, Identity, Query, Row, Tx
from stayhand.store.postgres.connections import COMMIT, Connection
from stayhand.store.postgres.listener import channel
from stayhand.store.postgres.pipeline import Statement
from stayhand.store.postgres.rehearsal import Guesses

_BATCH = 500
_SALT = 24
_CHANGES = re.compile(r"(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)")
_cursors = count()


class PostgresTx(Tx):
    engine = "postgres"

    def __init__(self, db: Connection, identity: Identity, head: Head, now: int, guesses: Guesses) -> None:
        super().__init__(identity, head, now)
        self._db, self._guesses = db, guesses
        self._unsent: list[Statement] = []
        self._fetched: dict[Query, list[Row]] = {}  # each until a write to a table that it names
        self._notified = False

    def _statement(self, sql: str, params: Sequence[Any]) -> Statement:
        try:
            return self._db.batches.statement(sql, params)
        except psycopg.DataError:
            if any(isinstance(value, str) and "\0" in value for value in params):
                raise InputError(
                    "BAD_INPUT", "Some text holds a NUL character, which PostgreSQL cannot store. Remove it."
                ) from None
            raise

    def _send(self, *statements: Statement) -> list[PGresult]:
        unsent, self._unsent = self._unsent, []
        return self._db.send([*unsent, *statements])[len(unsent) :]

    def fetch(self, queries: Iterable[Query]) -> None:
        if wanted := [query for query in queries if query not in self._fetched]:
            self.keep(wanted, self._send(*(self._statement(*query) for query in wanted)))

    def keep(self, queries: Iterable[Query], results: list[PGresult]) -> None:
        for query, result in zip(queries, results, strict=False):
            rows = self._fetched[query] = self._db.batches.rows(result)
            self._guesses.learn(query, rows)

    def foresee(self, sql: str, params: Sequence[Any], rows: list[Row]) -> None:
        self._guesses.learn((sql, tuple(params)), rows)

    def all(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        if (rows := self._fetched.get((sql, tuple(params)))) is not None:
            return list(rows)
        return self._db.batches.rows(self._send(self._statement(sql, params))[0])

    def stream(self, sql: str, params: Sequence[Any] = ()) -> Iterator[Row]:
        name = f"stream_{next(_cursors)}"  # it ends with the transaction
        declare = self._statement(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", params)
        self._unsent.append(declare._replace(once=True))
        while rows := self._db.batches.rows(
            self._send(Statement(f"FETCH {_BATCH} FROM {name}", once=True))[0]
        ):
            yield from rows

    def run(self, sql: str, params: Sequence[Any] = ()) -> None:
        if len(self._unsent) >= _BATCH:
            self._send()
        self._unsent.append(self._statement(sql, params))
        table = found[1] if (found := _CHANGES.match(sql)) else ""
        self._fetched = {query: rows for query, rows in self._fetched.items() if table not in query[0]}

    def changed(self, sql: str, params: Sequence[Any] = ()) -> int:
        self.run(sql, params)
        return self._send(self._unsent.pop())[0].command_tuples or 0

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self.run(sql, row)

    def commit(self, *, writing: bool) -> psycopg.Error | None:
        """If the connection breaks meanwhile, return that error, since the commit may have happened."""
        if self._db.pgconn.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            # COMMIT would roll back, and not say so.
            raise psycopg.OperationalError("the transaction was aborted")
        self.save_head()
        if self._notified:
            self._unsent.append(Statement(f"NOTIFY {channel(self.project)}"))
        try:
            self._send(*(self._db.durable_commit() if writing else [COMMIT]))
        except psycopg.Error as error:
            if not self._db.closed:
                raise
            return error
        return None

    def hold(self, name: str, payload: bytes, *, durable: bool = False) -> None:
        salt = os.urandom(_SALT)
        self.run(
            "INSERT INTO held (project, name, sealed) VALUES (?, ?, ?)"
            " ON CONFLICT (project, name) DO UPDATE SET sealed = excluded.sealed",
            (self.project, name, salt + self._cipher(salt).encrypt(bytes(12), payload, name.encode())),
        )

    def held(self, name: str) -> bytes | None:
        sealed = self.value(
            "SELECT sealed AS value FROM held WHERE project = ? AND name = ?", (self.project, name)
        )
        if sealed is None:
            return None
        try:
            return self._cipher(sealed[:_SALT]).decrypt(bytes(12), sealed[_SALT:], name.encode())
        except InvalidTag:  # edited, or moved from another row: as good as lost
            return None

    def _cipher(self, salt: bytes) -> ChaCha20Poly1305:
        """A key for one payload alone, so that its nonce may be fixed and no count of payloads wears it out."""
        return ChaCha20Poly1305(blake2b(salt, key=self.hash_key, person=b"held", digest_size=32).digest())

    def release(self, name: str) -> None:
        self.run("DELETE FROM held WHERE project = ? AND name = ?", (self.project, name))

    def held_names(self) -> list[str]:
        return [row["name"] for row in self.all("SELECT name FROM held WHERE project = ?", (self.project,))]

    def notify(self) -> None:
        self._notified = True
