"""Which project in a database a folder stands for, and the mark that says its store is there.

A project must never have two stores, each with its own caps and its own inbox. So once it is in PostgreSQL,
its folder says so, and neither SQLite nor a database that lacks it will start it afresh.
"""

from __future__ import annotations

import os

from stayhand.core.errors import InputError, StoreError
from stayhand.core.places import write_private
from stayhand.store.base import Identity

KEY_VARIABLE = "STAYHAND_PROJECT_KEY"
_MARK = "in-postgres"


def is_marked(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, _MARK))


def mark(folder: str) -> None:
    write_private(os.path.join(folder, _MARK), b"This project's store is in PostgreSQL. Set STAYHAND_DB.\n")


def moved() -> StoreError:
    return StoreError(
        "STORE_MOVED", "This project's store is in PostgreSQL. Set STAYHAND_DB to its URL, and start again."
    )


def project_key(identity: Identity) -> str:
    """The identity as one secret word, for another machine's environment."""
    return f"{identity.project}.{identity.hash_key.hex()}"


def parse_project_key(text: str) -> Identity:
    project, _, key = text.strip().partition(".")
    if (
        not (project.isascii() and project.isidentifier())
        or len(key) != 64
        or set(key) - set("0123456789abcdef")
    ):
        raise InputError(
            "BAD_INPUT", f"{KEY_VARIABLE} is not a project's key. Copy it from `stayhand store key`."
        )
    return Identity(project, bytes.fromhex(key))
