"""Keeping up with edits to `stayhand.toml`, without reading one that is half done.

An editor empties the file and writes it again, or moves it aside and writes a new one. A file that is empty, cut
short or missing is a valid config with fewer rules, so it counts only once the save is over.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from stayhand.core import config
from stayhand.core.config import FILE_NAME, Config
from stayhand.core.errors import ConfigError
from stayhand.core.places import STORE_FOLDER
from stayhand.core.values import Json

# A second edit within one tick of the file system's clock can leave the size and times as they were.
TICK_SECONDS = 0.05
SAVE_SECONDS = 2.0  # how long a file that looks half saved is given to become whole
OPEN_SECONDS = 15.0  # how long after its last change a file that is open for writing counts as being saved


class ConfigFile:
    """Call it for the config as the file stands now. It raises `ConfigError` while the file is broken."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._folder = os.path.dirname(path)
        self.parser: Callable[[str], Json] = config.parse_toml
        self._looked = False
        self._source: str | None = None  # as it was last read
        self._loaded: tuple[tuple[int, ...] | None, Config] = (None, Config())

    def __call__(self) -> Config:
        deadline = time.monotonic() + SAVE_SECONDS + 1
        while (found := self._look()) is None:
            if time.monotonic() > deadline:
                raise ConfigError(f"{self.path} is being saved. Close the program that is writing it.")
            time.sleep(0.01)
        self._looked = True
        return found

    def _look(self) -> Config | None:
        """None in the middle of a save."""
        try:
            status = os.stat(self.path)
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            known, loaded = self._loaded
            if stamp == known:
                return loaded
            source, age = _read(self.path)
        except FileNotFoundError:
            return self._missing()
        except OSError as error:
            raise ConfigError(f"Cannot read {self.path}: {error.strerror}. Put it back.") from None
        if source is None or (age < SAVE_SECONDS and self._is_cut_short(source, status)):
            return None
        self._source = source
        loaded = config.parse(source, self.path, self.parser)
        self._loaded = (stamp if age > TICK_SECONDS else None, loaded)
        return loaded

    def _is_cut_short(self, source: str, status: os.stat_result) -> bool:
        if self._source is not None:
            return len(source) < len(self._source) and self._source.startswith(source)
        with suppress(
            OSError
        ):  # a new process can tell only that it was emptied while the project was in use
            return (
                not source and status.st_ctime > os.stat(f"{self._folder}/{STORE_FOLDER}/.gitignore").st_ctime
            )
        return False

    def _missing(self) -> Config | None:
        expected = self._source is not None or os.path.islink(self.path)
        with suppress(OSError):
            if (expected or not self._looked) and (age := _age(os.stat(self._folder))) < SAVE_SECONDS:
                moved_aside = any(FILE_NAME in name for name in os.listdir(self._folder))
                if moved_aside or age < TICK_SECONDS:
                    return None
        if expected:
            raise ConfigError(f"Cannot read {self.path}: No such file or directory. Put it back.")
        return self._loaded[1]


def _age(status: os.stat_result) -> float:
    return abs(time.time() - status.st_ctime)


def _read(path: str) -> tuple[str | None, float]:
    """A file's content, or None if a program has it open for writing; and how long ago it was changed."""
    with open(path, "rb") as file:
        if sys.platform == "linux" and _age(os.fstat(file.fileno())) < OPEN_SECONDS:
            import fcntl
            from _signal import SIGURG  # type: ignore[import-not-found]

            # A lease is refused while there is a writer, and holds off a new one until the file is closed. That
            # writer's arrival is signalled, by default with a signal that would end this process.
            try:
                fcntl.fcntl(file, fcntl.F_SETSIG, SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return None, 0
            except OSError:  # the file is another user's, or its file system has no leases
                pass
        return config.read(path), _age(os.fstat(file.fileno()))
