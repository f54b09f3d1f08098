"""Where a project, its store and the user's keys live, and how owner-only files are written."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from stayhand.core.config import FILE_NAME
from stayhand.core.errors import InputError

STORE_FOLDER = ".stayhand"
TRIAL_BYTES = 65_536  # about what recording one call writes
_DATA_FOLDERS = {"linux": ".local/share", "darwin": "Library/Application Support"}


def home() -> str:
    """The user's own folder, for keys and the default project."""
    if chosen := os.environ.get("STAYHAND_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    # The usual answers of `platformdirs`, whose import would be a sixth of a hook's time.
    user, data = os.environ.get("HOME", ""), os.environ.get("XDG_DATA_HOME")
    if sys.platform == "linux" and data and data.startswith("/"):
        return os.path.join(data, "stayhand")
    if not data and user.startswith("/") and (folder := _DATA_FOLDERS.get(sys.platform)):
        return f"{user.rstrip('/')}/{folder}/stayhand"
    from platformdirs import user_data_dir

    return user_data_dir("stayhand", appauthor=False)


def default_root() -> str:
    return os.path.join(home(), "default")


def is_root(folder: str) -> bool:
    if os.path.lexists(os.path.join(folder, FILE_NAME)):
        return True
    # A home that happens to be called `.stayhand` holds keys, and marks no project.
    store = os.path.join(folder, STORE_FOLDER)
    return os.path.isdir(store) and store != os.environ.get("STAYHAND_HOME")


def upward(folder: str) -> Iterator[str]:
    """A folder, and each above it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def git_top(folder: str) -> str | None:
    return next((each for each in upward(folder) if os.path.exists(os.path.join(each, ".git"))), None)


def find_root(start: str | os.PathLike[str]) -> str | None:
    """The nearest project at or above a folder. A git worktree belongs to its main checkout's project."""
    folder = os.path.realpath(start)
    if not os.path.exists(folder):
        raise InputError("BAD_INPUT", f"There is no folder {folder}. Check the project's path.")
    if os.path.isfile(folder):
        folder = os.path.dirname(folder)
    for each in upward(folder):
        if is_root(twin := in_main_checkout(each)):
            return twin
        if is_root(each):
            return each
    return None


def in_main_checkout(folder: str) -> str:
    """The same place in the main checkout, if the folder is in a linked git worktree; else the folder."""
    if (top := git_top(folder)) is None:
        return folder
    try:
        git_dir = os.path.join(top, _first_line(os.path.join(top, ".git")).removeprefix("gitdir: "))
        common = os.path.realpath(os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir"))))
    except (OSError, ValueError):  # a main checkout or a submodule
        return folder
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return os.path.normpath(os.path.join(main, os.path.relpath(folder, top)))


def _first_line(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.readline(4096).strip()


def make_folder(path: str) -> None:
    """Make a folder, and any missing parent, for its owner alone."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def write_private(path: str, data: bytes, *, replace: bool = False) -> None:
    """Write an owner-only file durably and whole. Unless `replace`, a file that is there already wins."""
    folder = os.path.dirname(path)
    make_folder(folder)
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def try_writing(folder: str) -> None:
    """Raise what making a folder and a file in it would, and leave nothing behind."""
    from tempfile import TemporaryFile

    with TemporaryFile(dir=next(filter(os.path.lexists, upward(folder)))) as file:
        file.write(bytes(TRIAL_BYTES))
        file.flush()
        os.fsync(file.fileno())
