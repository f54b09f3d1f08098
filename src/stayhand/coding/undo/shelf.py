"""Where one project's copies are kept: in the user's Stayhand home, out of reach of git and of the agent."""

import os
from contextlib import suppress
from typing import NamedTuple

from stayhand.coding.undo import archive
from stayhand.coding.undo.archive import MEGABYTE, Cause
from stayhand.coding.undo.unsaved import Unsaved
from stayhand.core import places
from stayhand.core.config import Config
from stayhand.core.errors import RefusedError
from stayhand.core.hashes import blake2b
from stayhand.core.ids import now_ms, short_id

_DAY_MS = 86_400_000
_DEFAULTS = {"days": 30, "max_copy_mb": 256, "max_total_mb": 2048}


class Entry(NamedTuple):
    time: int
    id: str
    path: str
    size: int
    maker: str  # a hash of the agent's name, kept in the file's name so that finding its copies opens none

    def is_by(self, agent: str) -> bool:
        return self.maker == _maker(agent)


def _maker(agent: str | None) -> str:
    return blake2b((agent or "").encode(errors="replace"), digest_size=8).hexdigest()


class Draft(NamedTuple):
    """A whole copy on disk, which is listed only if its call goes on to run."""

    id: str
    path: str

    def keep(self) -> None:
        os.rename(self.path, f"{self.path.removesuffix('.draft')}.tar")

    def drop(self) -> None:
        with suppress(OSError):  # then pruning removes it
            os.unlink(self.path)


class Shelf:
    def __init__(self, root: str, config: Config) -> None:
        name = blake2b(os.fsencode(os.path.realpath(root)), digest_size=8).hexdigest()
        self.folder = os.path.join(places.home(), "undo", name)
        self._limits: dict[str, float] = _DEFAULTS | config.undo

    def entries(self, ending: str = ".tar") -> list[Entry]:
        """Newest first."""
        found = []
        with suppress(FileNotFoundError), os.scandir(self.folder) as listing:
            for file in listing:
                time, id, maker, *_ = *file.name.removesuffix(ending).split("-"), "", ""
                if file.name.endswith(ending) and time.isdecimal():
                    with suppress(FileNotFoundError):  # another process has just pruned it
                        found.append(Entry(int(time), id, file.path, file.stat().st_size, maker))
        return sorted(found, reverse=True)

    def draft(self, unsaved: Unsaved, cause: Cause) -> Draft:
        places.make_folder(self.folder)
        id = short_id("undo")
        draft = Draft(id, os.path.join(self.folder, f"{now_ms()}-{id}-{_maker(cause['agent'])}.draft"))
        try:
            with open(os.open(draft.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                archive.write(file, unsaved, cause, int(self._limits["max_copy_mb"] * MEGABYTE))
                file.flush()
                os.fsync(file.fileno())
                if self.prune(adding=file.tell())[1] < 0:
                    raise RefusedError(
                        "UNDO_FAILED", "The last day's copies have filled `[undo] max_total_mb`."
                    )
        except BaseException:
            draft.drop()
            raise
        return draft

    def prune(self, adding: int = 0) -> tuple[list[Entry], float]:
        """Remove copies past their age, then the oldest while space lacks. Gives those, and the bytes to spare.

        The last day's never make way, or an agent could push out the one that matters by making more.
        """
        now, entries = now_ms(), self.entries()
        spare = self._limits["max_total_mb"] * MEGABYTE - adding - sum(entry.size for entry in entries)
        removed = []
        for entry in reversed(entries):
            days = (now - entry.time) / _DAY_MS
            if days > self._limits["days"] or (spare < 0 and days > 1):
                removed.append(entry)
                spare += entry.size
        abandoned = [entry for entry in self.entries(".draft") if now - entry.time > _DAY_MS]
        for entry in removed + abandoned:
            with suppress(FileNotFoundError):
                os.unlink(entry.path)
        return removed, spare
