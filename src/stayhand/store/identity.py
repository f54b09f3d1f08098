"""The file that holds a project's id and hashing key, outside the database."""

from __future__ import annotations

import json
import os

from stayhand.core.errors import StoreError
from stayhand.core.ids import short_id
from stayhand.core.places import write_private
from stayhand.core.values import keyed_hash
from stayhand.store.base import Identity

FILE_NAME = "identity.json"


def fresh() -> Identity:
    return Identity(short_id("prj"), os.urandom(32))


def load(folder: str) -> Identity | None:
    path = os.path.join(folder, FILE_NAME)
    try:
        with open(path, "rb") as file:
            data = json.load(file)
        return Identity(str(data["project"]), bytes.fromhex(data["hashKey"])[:64])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise lost(folder) from None


def create(folder: str, identity: Identity | None = None) -> Identity:
    """Make the store's folder and identity. Of several processes that race, all get the winner's."""
    identity = identity or fresh()
    write_private(os.path.join(folder, ".gitignore"), b"*\n")
    os.chmod(folder, 0o700)
    data = json.dumps({"project": identity.project, "hashKey": identity.hash_key.hex()})
    write_private(os.path.join(folder, FILE_NAME), data.encode())
    return load(folder) or identity


def key_check(identity: Identity) -> str:
    """What the database keeps to notice a wrong key, under which no stored hash would match."""
    return keyed_hash(identity.hash_key, "key-check", identity.project)


def gone(folder: str) -> StoreError:
    """Starting afresh would forget every pause, cap and unknown outcome, and could spoil a restore."""
    return StoreError(
        "STORE_UNAVAILABLE",
        f"{folder} was deleted while this process was using it. "
        "Restore it from a backup, or restart the process to begin with an empty store.",
    )


def lost(folder: str) -> StoreError:
    return StoreError(
        "STORE_DAMAGED",
        f"{os.path.join(folder, FILE_NAME)} is missing, damaged or another project's, so stored approvals "
        "and operations cannot be recognised. Restore it from a backup.",
    )
