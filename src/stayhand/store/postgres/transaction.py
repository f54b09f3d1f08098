"""One PostgreSQL transaction: the shared SQL dialect, and payloads that are stored encrypted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import count
from typing import Any

import psycopg
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from psycopg.rows import DictRow

from stayhand.core.errors import InputError
from stayhand.store.base import Head, Identity, Row, Tx
from stayhand.store.postgres.connections import Connection

_BATCH = 500
_SALT = 24
_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\?""")
_cursors = count()


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    """`?` becomes `$1`, `$2` and so on, except in quotes and comments."""
    places = count(1)
    return _PLACEHOLDER.sub(lambda found: f"${next(places)}" if found[0] == "?" else found[0], sql).encode()


class PostgresTx(Tx):
    engine = "postgres"
    notified = False

    def __init__(self, db: Connection, identity: Identity, head: Head, now: int) -> None:
        super().__init__(identity, head, now)
        self._cursor = db.cursor()

    def _execute(self, sql: str, params: Sequence[Any]) -> psycopg.Cursor[DictRow]:
        try:
            return self._cursor.execute(_numbered(sql), params)
        except psycopg.DataError:
            _refuse_nul(params)
            raise

    def one(self, sql: str, params: Sequence[Any] = ()) -> Row | None:
        return self._execute(sql, params).fetchone()

    def all(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        return list(self._execute(sql, params).fetchall())

    def stream(self, sql: str, params: Sequence[Any] = ()) -> Iterator[Row]:
        name = f"stream_{next(_cursors)}"  # it ends with the transaction
        self._cursor.execute(
            f"DECLARE {name} NO SCROLL CURSOR FOR ".encode() + _numbered(sql), params, prepare=False
        )
        while rows := self._cursor.execute(f"FETCH {_BATCH} FROM {name}", prepare=False).fetchall():
            yield from rows

    def run(self, sql: str, params: Sequence[Any] = ()) -> int:
        return self._execute(sql, params).rowcount

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        listed = list(rows)
        if len(listed) == 1:  # a pipeline costs more than it saves
            self._execute(sql, listed[0])
        elif listed:
            try:
                self._cursor.executemany(_numbered(sql), listed)
            except psycopg.DataError:
                _refuse_nul(value for row in listed for value in row)
                raise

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
        self.notified = True


def _refuse_nul(values: Iterable[object]) -> None:
    if any(isinstance(value, str) and "\0" in value for value in values):
        raise InputError(
            "BAD_INPUT", "Some text holds a NUL character, which PostgreSQL cannot store. Remove it."
        )
