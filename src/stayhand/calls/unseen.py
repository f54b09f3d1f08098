"""Marks on this machine that a run has read something which the store could not take.

The process that knows may be gone by the run's next call, and the disk may be full. So a mark is an empty file in
a folder that is already there. A gate hands a run's marks to the store before it judges anything in that run.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from stayhand.core import places
from stayhand.core.errors import StoreError
from stayhand.core.hashes import blake2b
from stayhand.recovery.outcome import Outcome

ORIGIN = "unseen"
_PREFIX = "unseen-"


def was_read(outcome: Outcome) -> bool:
    """Whether the model reads anything of this ending."""
    return bool(outcome.get("result") or outcome.get("unseen"))


class Marks:
    """`project` tells apart the projects that share the folder. With no folder, as in memory, nothing is kept."""

    def __init__(self, folder: str | None, project: str) -> None:
        self._folder, self._project = folder, project

    def leave(self, run: str) -> str:
        """Returns the mark, for `remove` if the content is stored after all."""
        mark = self._name(run) + os.urandom(4).hex()
        if self._folder:
            try:
                places.make_folder(self._folder)
                os.close(os.open(os.path.join(self._folder, mark), os.O_WRONLY | os.O_CREAT, 0o600))
            except OSError as error:
                raise StoreError(
                    "STORE_UNAVAILABLE",
                    f"What this run has read could not be noted in {self._folder} ({error.strerror}). "
                    "Make room there, and start a new run.",
                ) from None
        return mark

    def remove(self, mark: str) -> None:
        if self._folder:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self._folder, mark))

    def of(self, run: str) -> list[str]:
        try:
            names = os.listdir(self._folder) if self._folder else []
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [name for name in names if name.startswith(_PREFIX) and name.startswith(self._name(run))]

    def hand_over(self, run: str, store: Callable[[], object]) -> None:
        if marks := self.of(run):
            store()
            for mark in marks:
                self.remove(mark)

    def _name(self, run: str) -> str:
        digest = blake2b(f"{self._project}\0{run}".encode(errors="replace"), digest_size=10).hexdigest()
        return f"{_PREFIX}{digest}-"
