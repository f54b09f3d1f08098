"""Copying a project between stores: a move to PostgreSQL, and a backup from either engine.

The copy follows the engines' own catalogues, so a table that a later migration adds comes along by itself.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from stayhand.core.config import FILE_NAME
from stayhand.core.errors import InputError, RefusedError, StoreError
from stayhand.core.places import STORE_FOLDER, write_private
from stayhand.core.values import Json
from stayhand.store import identity as identities
from stayhand.store import whereabouts
from stayhand.store.base import Identity, Store, Tx
from stayhand.store.engines import open_store
from stayhand.store.sqlite import DATABASE, SqliteStore

Verify = Callable[[Store], Mapping[str, Any]]  # what `record verify` reports of a store

_BATCH = 500
_ENGINES_OWN = ("projects", "held", "traced_index")
# Each table's columns, with the tables in the order in which they were made.
_COLUMNS = {
    "sqlite": "SELECT t.name AS owner, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
    " WHERE t.type = 'table' ORDER BY t.rowid, c.cid",
    "postgres": "SELECT t.relname AS owner, c.attname AS name FROM pg_class t JOIN pg_attribute c ON attrelid = t.oid"
    " WHERE t.relnamespace = current_schema()::regnamespace AND t.relkind = 'r' AND attnum > 0"
    " AND NOT attisdropped ORDER BY t.oid, attnum",
}


def move(folder: str, url: str, verify: Verify) -> Json:
    """Move the SQLite store in a folder to PostgreSQL, whole or not at all. It is safe to repeat."""
    if whereabouts.is_marked(folder):
        raise RefusedError("STORE_MOVED", "This project's store is in PostgreSQL already. Nothing was moved.")
    if not os.path.exists(os.path.join(folder, DATABASE)):
        raise RefusedError("NOT_FOUND", "This project has no SQLite store to move. Just set STAYHAND_DB.")
    source, target = SqliteStore(folder), open_store(folder, url, moving=True)
    try:
        _require_whole(verify(source), "Nothing was moved.")
        with source.write() as old:
            with target.write() as new:
                if new.head.seq == 0:
                    _copy(old, new, old.held_names())
                elif new.head.hash != old.head.hash:  # else an earlier move got this far
                    raise RefusedError(
                        "STORE_MOVED",
                        "The database holds this project already, with another record. Move to an empty database.",
                    )
            whereabouts.mark(folder)
            # Processes that have it open never look for the mark. They do check this, in every transaction.
            old.run("UPDATE projects SET key_check = 'moved' WHERE project = ?", (old.project,))
            for name in old.held_names():
                old.release(name)
        return _require_whole(verify(target), "Restore a backup.")
    finally:
        source.close()


def backup(store: Store, root: str, destination: str, verify: Verify) -> Json:
    """Save one snapshot of a live store as a project folder on SQLite. It appears only once it has verified."""
    destination = os.path.abspath(destination)
    if os.path.lexists(destination) and not (os.path.isdir(destination) and not os.listdir(destination)):
        raise InputError("BAD_INPUT", f"{destination} exists already. Name a new or empty folder.")
    draft = f"{destination}.{os.urandom(4).hex()}.partial"
    folder = os.path.join(draft, STORE_FOLDER)
    copy = SqliteStore(folder)
    try:
        with store.read() as live:
            if live.head.seq == 0:
                raise RefusedError("NOT_FOUND", "This project has recorded nothing yet. Check --project.")
            identities.create(folder, Identity(live.project, live.hash_key))
            with copy.write() as saved:
                # A waiting call can be made again, and shown afresh. An unsettled write cannot.
                _copy(live, saved, [name for name in live.held_names() if not name.startswith("req_")])
        report = _require_whole(verify(copy), "No backup was written.")
        copy.close()
        if os.path.exists(config := os.path.join(root, FILE_NAME)):
            with open(config, "rb") as file:
                write_private(os.path.join(draft, FILE_NAME), file.read())
        os.replace(draft, destination)
        return {**report, "path": destination}
    finally:
        copy.close()
        shutil.rmtree(draft, ignore_errors=True)


def _copy(source: Tx, target: Tx, held: list[str]) -> None:
    tables = _tables(source)
    known = _tables(target)
    for table, columns in tables.items():
        if table in _ENGINES_OWN:
            continue
        if set(columns) != set(known.get(table, ())):
            raise StoreError(
                "STORE_DAMAGED", f"The two stores disagree on the table {table}. Nothing was copied."
            )
        names = ", ".join(f'"{column}"' for column in columns)
        insert = f'INSERT INTO "{table}" ({names}) VALUES ({", ".join("?" * len(columns))})'
        target.run(f'DELETE FROM "{table}" WHERE project = ?', (target.project,))
        rows = source.stream(f'SELECT {names} FROM "{table}" WHERE project = ?', (source.project,))
        while batch := [[row[column] for column in columns] for row in islice(rows, _BATCH)]:
            target.many(insert, batch)
    # Each engine has its own index of provenance. A run is searched without it until its next result builds it.
    target.run("UPDATE traced_runs SET indexed = base WHERE project = ?", (target.project,))
    if head := source.one("SELECT * FROM projects WHERE project = ?", (source.project,)):
        columns = tables["projects"]
        target.run(
            f"UPDATE projects SET {', '.join(f'{column} = ?' for column in columns)} WHERE project = ?",
            (*(head[column] for column in columns), target.project),
        )
    for name in held:
        if (payload := source.held(name)) is not None:
            target.hold(name, payload, durable=True)


def _tables(tx: Tx) -> dict[str, list[str]]:
    tables: dict[str, list[str]] = {}
    for row in tx.all(_COLUMNS[tx.engine]):
        tables.setdefault(row["owner"], []).append(row["name"])
    return {table: columns for table, columns in tables.items() if "project" in columns}


def _require_whole(report: Mapping[str, Any], consequence: str) -> Json:
    if not report["ok"]:
        raise RefusedError(
            "RECORD_DAMAGED", f"The record is damaged. {report['error']['message']} {consequence}"
        )
    return {name: report[name] for name in ("ok", "project", "events", "hash")}
