"""Choosing a project's engine. Only the chosen one is imported."""

from __future__ import annotations

from stayhand.core.errors import StoreError
from stayhand.store import whereabouts
from stayhand.store.base import Store


def open_store(folder: str, url: str | None, key: str | None = None, *, moving: bool = False) -> Store:
    """PostgreSQL at `url`, or else SQLite in the folder. Opening connects to nothing and writes nothing."""
    if url is None:
        if key or whereabouts.is_marked(folder):
            raise whereabouts.moved()
        from stayhand.store.sqlite import SqliteStore

        return SqliteStore(folder)
    try:
        from stayhand.store.postgres.store import PostgresStore
    except ImportError as error:
        raise StoreError(
            "STORE_UNAVAILABLE",
            f"STAYHAND_DB is set, but the driver is missing ({error.name}). Run: pip install 'psycopg[binary]'",
        ) from None
    return PostgresStore(url, folder, key, moving=moving)
