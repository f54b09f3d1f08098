"""Runs and results, kept by what decides them, in the user's own folder.

Whoever can run the tests can write there too, so a task's proof never uses it.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import pickle
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from stayhand.core import places
from stayhand.verify.patch import worktree
from stayhand.verify.patch.changes import Patch

T = TypeVar("T")
MAX_BYTES = 16 * 1024 * 1024  # Of one file, which serves one repository, baseline, policy and environment.
MAX_FILES = 32
_MAX_IGNORED = 20_000
_VOLATILE = ("_", "PWD", "OLDPWD", "SHLVL", "PYTEST_CURRENT_TEST")
_RECORDS = ("result", "policy", "patch.diff", "run.results")
Stamp = tuple[int, int, int] | None


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        """Only our own records, so that reading the cache runs nothing."""
        if module.removeprefix("stayhand.verify.") in _RECORDS and module.startswith("stayhand."):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(name)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _stamp(path: str) -> Stamp:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _surroundings(patch: Patch) -> Iterator[str]:
    """The ignored files that tests may read, and our own code."""
    top = patch.repository.top
    yield from (os.path.join(top, file) for path in patch.ambient for file in worktree.walk(top, path))
    yield from patch.borrowed.values()
    for folder, _, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        yield from (os.path.join(folder, name) for name in names if not name.endswith(".pyc"))


class Cache:
    """Keeps nothing until it is opened."""

    def __init__(self) -> None:
        self._path = ""
        self._entries: dict[str, bytes] = {}
        self._stamps: dict[str, Stamp] = {}
        self._turns: Counter[str] = Counter()
        self._lock = threading.Lock()

    def open(self, patch: Patch, *terms: object) -> None:
        files = sorted(itertools.islice(_surroundings(patch), _MAX_IGNORED))
        folder = os.path.join(places.home(), "verify-cache")
        if len(files) == _MAX_IGNORED or (os.path.realpath(folder) + os.sep).startswith(
            patch.repository.top + os.sep
        ):
            return
        variables = sorted(pair for pair in os.environ.items() if pair[0] not in _VOLATILE)
        stamps = [(file, _stamp(file)) for file in files]
        self._path = os.path.join(
            folder, digest(patch.repository.top, patch.baseline.commit, variables, stamps, terms)
        )
        # A file that is missing or damaged only costs time.
        with suppress(Exception), open(self._path, "rb") as file:
            loaded, entries = _Reader(file).load()
            if all(_stamp(path) == stamp for path, stamp in loaded.items()):
                self._stamps, self._entries = loaded, dict(entries)

    def key(self, *parts: object) -> str:
        """Asking the same thing again gives another key, since a repeat is meant to be a run of its own."""
        with self._lock:
            self._turns[key := digest(*parts)] += 1
            return f"{key}.{self._turns[key]}"

    def recall(self, key: str, kind: type[T]) -> T | None:
        with suppress(Exception):
            self._entries[key] = data = self._entries.pop(key)  # Now the newest.
            if isinstance(found := _Reader(io.BytesIO(data)).load(), kind):
                return found
        return None

    def keep(self, key: str, value: object) -> None:
        if self._path:
            self._entries[key] = pickle.dumps(value)

    def depend_on(self, paths: Iterable[str]) -> None:
        """Files outside the trees that a run loaded. A change to one of them empties the cache."""
        if self._path:
            self._stamps |= {path: _stamp(path) for path in paths if path not in self._stamps}

    def save(self) -> None:
        if not self._path:
            return
        newest = list(self._entries.items())[::-1]
        sizes = itertools.accumulate(len(data) for _, data in newest)
        kept = [entry for entry, size in zip(newest, sizes, strict=True) if size <= MAX_BYTES]
        with suppress(OSError):
            places.write_private(self._path, pickle.dumps((self._stamps, kept[::-1])), replace=True)
            files = sorted(os.scandir(os.path.dirname(self._path)), key=lambda file: file.stat().st_mtime)
            for file in files[:-MAX_FILES]:
                os.unlink(file)
