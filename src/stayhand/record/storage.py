"""What a person does with a project's store as a whole: move it, back it up, and share it with other machines."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from stayhand.core.errors import InputError
from stayhand.core.places import STORE_FOLDER
from stayhand.core.values import Json
from stayhand.record.actors import Actor, refuse_agent
from stayhand.record.audit import Auditor, Record, Report
from stayhand.store import transfer
from stayhand.store.base import Identity, Store
from stayhand.store.whereabouts import project_key


class Storage:
    def __init__(
        self,
        root: str,
        url: str | None,
        store: Callable[[], Store],
        actor: Callable[[], Actor],
        auditors: Callable[[], Iterable[Auditor]],
    ) -> None:
        self._root, self._url, self._store, self._actor, self._auditors = root, url, store, actor, auditors

    def move(self, url: str | None = None) -> Json:
        """Move the project from SQLite to the PostgreSQL database at `url`, or else at `STAYHAND_DB`."""
        self._require_person("move the store")
        if not (url := url or self._url):
            raise InputError("BAD_INPUT", "Set STAYHAND_DB to the PostgreSQL database to move to.")
        return transfer.move(os.path.join(self._root, STORE_FOLDER), url, self._verify)

    def backup(self, destination: str | os.PathLike[str]) -> Json:
        self._require_person("back the store up")
        return transfer.backup(self._store(), self._root, os.fspath(destination), self._verify)

    def key(self) -> dict[str, str]:
        """The secret by which another machine joins this project in PostgreSQL."""
        self._require_person("read the project's key")
        if not self._url:
            raise InputError(
                "BAD_INPUT", "Only a project in PostgreSQL is shared by its key. Set STAYHAND_DB."
            )
        with self._store().write() as tx:  # which starts the project, if this is its first write
            return {"project": tx.project, "key": project_key(Identity(tx.project, tx.hash_key))}

    def _verify(self, store: Store) -> Report:
        return Record(store, self._auditors).verify()

    def _require_person(self, action: str) -> None:
        """Nothing here is signed, so a backup can run unattended beside a key that has a passphrase."""
        refuse_agent(self._actor(), action)
