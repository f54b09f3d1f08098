"""What a run has done to this machine's files, kept from one hook's process to the next.

The files are here even when the store is on a server, so the notes are too. Each is a line with the hash of
a fact, and perhaps a value: no path or address that a call named is kept.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from stayhand.core import places
from stayhand.core.hashes import blake2b

KEEP_SECONDS = 30 * 86_400


class Notes:
    def __init__(self, run: str) -> None:
        self._salt = blake2b(run.encode(), digest_size=16).digest()
        self._folder = os.path.join(places.home(), "sessions")
        self._path = os.path.join(self._folder, self._hash("file"))
        self._known: dict[str, str] | None = None

    def _hash(self, fact: str) -> str:
        return blake2b(fact.encode(errors="replace"), key=self._salt, digest_size=10).hexdigest()

    def _all(self) -> dict[str, str]:
        if self._known is None:
            self._known = {}
            with suppress(FileNotFoundError), open(self._path, encoding="utf-8", errors="replace") as file:
                self._known = {line[:20]: line[21:-1] for line in file}
        return self._known

    def get(self, fact: str) -> str:
        return self._all().get(self._hash(fact), "")

    def put(self, facts: Iterable[str], value: str = "yes") -> None:
        """An empty value takes a fact back. One appending write, so hooks that race lose nothing."""
        self._write({self._hash(fact) for fact in facts if self.get(fact) != value}, value)

    def take(self, start: str) -> list[str]:
        """Take back the facts whose values start so, and give the rest of each value."""
        found = {key: value for key, value in self._all().items() if value.startswith(start)}
        self._write(set(found), "")
        return [value.removeprefix(start) for value in found.values()]

    def _write(self, new: set[str], value: str) -> None:
        if new:
            places.make_folder(self._folder)
            with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", 0) as file:
                file.write("".join(f"{key} {value}\n" for key in new).encode())
            self._all().update(dict.fromkeys(new, value))

    def sweep(self) -> None:
        """Remove the notes of runs that have long been silent. An ended run may yet be resumed."""
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if time.time() - entry.stat().st_mtime > KEEP_SECONDS:
                    os.unlink(entry.path)
