"""Many statements in one round trip, by libpq's pipeline mode.

This uses psycopg's `pq` layer. Its `Connection.pipeline` makes a cursor and sends a packet for each statement, which
costs more than the statements do.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import psycopg
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.generators import fetch_many, send
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGconn, PGresult

from stayhand.store.base import Row

_MAX_PREPARED = 500
_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\?""")


class Statement(NamedTuple):
    sql: str
    types: tuple[int, ...] | None = None
    values: Sequence[Buffer | None] | None = None
    formats: list[Format] | None = None
    once: bool = False  # it is not worth preparing


class Pipeline:
    """Of one connection. After any error but the server's own, that is left in pipeline mode, and must be closed."""

    def __init__(self, db: psycopg.Connection[Any], *, prepares: bool) -> None:
        self._pgconn = db.pgconn
        self._adapter = Transformer(db)
        self._room = _MAX_PREPARED if prepares else 0
        self._names: dict[tuple[str, tuple[int, ...] | None], bytes] = {}
        self._numbers = count()

    def statement(self, sql: str, params: Sequence[object] = ()) -> Statement:
        values = self._adapter.dump_sequence(params, [PyFormat.AUTO] * len(params))
        return Statement(sql, self._adapter.types, values, self._adapter.formats)

    def exchange(self, statements: Sequence[Statement]) -> PQGen[list[PGresult]]:
        """A result for each statement, or the first error, after which the server runs none of the rest."""
        pgconn = self._pgconn
        pgconn.enter_pipeline_mode()
        preparing: dict[tuple[str, tuple[int, ...] | None], bytes] = {}
        due: list[tuple[str, tuple[int, ...] | None] | None] = []  # for each result, what it has prepared
        for sql, types, values, formats, once in statements:
            name = self._names.get(key := (sql, types)) or preparing.get(key)
            if name is None and not once and len(self._names) < self._room:
                name = preparing[key] = b"s%d" % next(self._numbers)
                pgconn.send_prepare(name, _numbered(sql), types)
                due.append(key)
            if name:
                pgconn.send_query_prepared(name, values, formats)
            else:
                pgconn.send_query_params(_numbered(sql), values, types, formats)
            due.append(None)
        pgconn.pipeline_sync()
        yield from send(pgconn)
        results, error = [], None
        for prepared in due:
            result = yield from _next_result(pgconn, error)
            if result.status == ExecStatus.FATAL_ERROR:
                error = error or psycopg.errors.error_from_result(result)
            elif prepared is None:
                results.append(result)
            elif error is None:
                self._names[prepared] = preparing[prepared]
        yield from _next_result(pgconn, error)  # which answers the sync
        pgconn.exit_pipeline_mode()
        if error:
            raise error
        return results

    def rows(self, result: PGresult) -> list[Row]:
        if not result.ntuples:
            return []
        names = _decoded(*map(result.fname, range(result.nfields)))
        self._adapter.set_pgresult(result)
        return [
            dict(zip(names, row, strict=True)) for row in self._adapter.load_rows(0, result.ntuples, tuple)
        ]


def _next_result(pgconn: PGconn, error: psycopg.Error | None) -> PQGen[PGresult]:
    """A server that hangs up says why first, and that is the better `error`."""
    try:
        results: list[PGresult] = yield from fetch_many(pgconn)
    except psycopg.OperationalError as lost:
        raise error or lost from None
    if not results:
        raise error or psycopg.OperationalError("the connection is lost")
    return results[0]


@lru_cache(maxsize=1024)
def _decoded(*names: bytes | None) -> list[str]:
    return [(name or b"").decode() for name in names]


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    """`?` becomes `$1`, `$2` and so on, except in quotes and comments."""
    places = count(1)
    return _PLACEHOLDER.sub(lambda found: f"${next(places)}" if found[0] == "?" else found[0], sql).encode()
