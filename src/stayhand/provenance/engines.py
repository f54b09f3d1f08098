"""The inverted index from keys to sources, which each engine keeps in its own way.

Each method takes the run's `base`, above which its sources' ids lie, or a range of ids `(after, last]`.
"""

from __future__ import annotations

from collections.abc import Sequence

from stayhand.store.base import Tx

Groups = Sequence[Sequence[str]]  # a source must hold at least one key of each group
_SOURCES = "traced_sources WHERE project = ? AND id > ? AND id <= ?"


class SqliteIndex:
    """Contentless FTS5, which appends a batch as one sorted segment where a table would touch a page a key."""

    def add(self, tx: Tx, base: int, after: int, last: int) -> None:
        sql = f"INSERT INTO traced_index (rowid, keys) SELECT id, keys FROM {_SOURCES} ORDER BY id"
        tx.run(sql, (tx.project, after, last))

    def remove(self, tx: Tx, base: int, after: int, last: int) -> None:
        sql = (
            f"INSERT INTO traced_index (traced_index, rowid, keys) SELECT 'delete', id, keys FROM {_SOURCES}"
        )
        tx.run(f"{sql} ORDER BY id", (tx.project, after, last))

    def find(self, tx: Tx, base: int, last: int, groups: Groups, limit: int, newest: bool) -> list[int]:
        query = " AND ".join([f"({' OR '.join(group)})" for group in groups])
        rows = tx.all(
            "SELECT rowid AS id FROM traced_index WHERE traced_index MATCH ? AND rowid > ? AND rowid <= ?"
            f" ORDER BY rowid {'DESC' if newest else 'ASC'} LIMIT ?",
            (query, base, last, limit),
        )
        return [row["id"] for row in rows]


class PostgresIndex:
    """A row a key, in a B-tree. Unlike GIN it can stop at the first match, however common the key is."""

    _KEYS = f"SELECT project, id, unnest(string_to_array(keys, ' ')) AS key FROM {_SOURCES}"

    def add(self, tx: Tx, base: int, after: int, last: int) -> None:
        tx.run(
            f"INSERT INTO traced_index (project, base, key, source) SELECT project, ?, key, id FROM ({self._KEYS}) AS k"
            ' ORDER BY key COLLATE "C"',
            (base, tx.project, after, last),
        )

    def remove(self, tx: Tx, base: int, after: int, last: int) -> None:
        tx.run(
            f"DELETE FROM traced_index AS i USING ({self._KEYS}) AS k"
            " WHERE i.project = k.project AND i.base = ? AND i.key = k.key AND i.source = k.id",
            (tx.project, after, last, base),
        )

    def find(self, tx: Tx, base: int, last: int, groups: Groups, limit: int, newest: bool) -> list[int]:
        order = "DESC" if newest else "ASC"
        # `OFFSET 0` keeps each test a probe of the index, whatever the planner believes of the table's size.
        also = (
            " AND EXISTS (SELECT FROM traced_index AS j WHERE j.project = i.project AND j.base = i.base"
            " AND j.key = ANY (string_to_array(?, ' ')) AND j.source = i.source OFFSET 0)"
        )
        rows = tx.all(
            "SELECT DISTINCT hit.source AS id FROM unnest(string_to_array(?, ' ')) AS wanted (key), LATERAL ("
            "SELECT source FROM traced_index AS i WHERE i.project = ? AND i.base = ? AND i.key = wanted.key"
            f"{also * (len(groups) - 1)} ORDER BY source {order} LIMIT ?) AS hit ORDER BY id {order} LIMIT ?",
            (" ".join(groups[0]), tx.project, base, *map(" ".join, groups[1:]), limit, limit),
        )
        return [row["id"] for row in rows]


def of(tx: Tx) -> SqliteIndex | PostgresIndex:
    return SqliteIndex() if tx.engine == "sqlite" else PostgresIndex()
