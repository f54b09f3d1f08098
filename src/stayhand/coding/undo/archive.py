"""The format of one copy: a plain tar file, which starts with its manifest.

manifest.json     `Manifest`
files/PATH        each file or link, under its absolute path
staged/PATH       a version that only git's index held
commits/TIP.pack  a git pack of a branch's or a stash's commits
"""

import io
import json
import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal, TypedDict

from stayhand.coding.undo.unsaved import Unsaved
from stayhand.core import places
from stayhand.core.errors import RefusedError

FORMAT = 1
MEGABYTE = 1024 * 1024


class Cause(TypedDict):
    """The call before which a copy was made."""

    agent: str | None  # None for a person's restore
    run: str | None
    op: str | None
    tool: str


class SavedCommits(TypedDict):
    repository: str
    kind: Literal["branch", "stash"]
    name: str
    tip: str
    count: int


class SavedStaged(TypedDict):
    repository: str
    path: str
    mode: str


class Manifest(TypedDict):
    v: int
    cause: Cause
    files: list[str]
    folders: dict[str, int]  # the mode of each folder above them
    staged: list[SavedStaged]
    commits: list[SavedCommits]


def write(target: IO[bytes], unsaved: Unsaved, cause: Cause, max_bytes: int) -> None:
    sizes = {path: os.lstat(path).st_size for path in sorted(unsaved.files)}
    _check_size(size := sum(sizes.values()), max_bytes)
    parents = set(map(os.path.dirname, sizes))
    manifest: Manifest = {
        "v": FORMAT,
        "cause": cause,
        "files": list(sizes),
        "folders": {
            each: stat.S_IMODE(os.stat(each).st_mode) for each in set().union(*map(places.upward, parents))
        },
        "staged": [
            {"repository": each.repository.top, "path": each.path, "mode": each.mode}
            for each in unsaved.staged.values()
        ],
        "commits": [
            {
                "repository": each.repository.top,
                "kind": each.kind,
                "name": each.name,
                "tip": each.tip,
                "count": len(each.times),
            }
            for each in unsaved.commits
        ],
    }
    with tarfile.open(fileobj=target, mode="w", format=tarfile.GNU_FORMAT) as tar:
        _add_bytes(tar, "manifest.json", json.dumps(manifest).encode())
        for path in sizes:
            _add_file(tar, path)
        for name, content in _from_git(unsaved):
            _check_size(size := size + len(content), max_bytes)
            _add_bytes(tar, name, content)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise RefusedError("UNDO_FAILED", f"It is over `[undo] max_copy_mb`, {max_bytes / MEGABYTE:g} MB.")


def _from_git(unsaved: Unsaved) -> Iterator[tuple[str, bytes]]:
    for staged in unsaved.staged.values():
        yield f"staged{staged.path}", staged.repository.run("cat-file", "blob", staged.blob)
    for each in unsaved.commits:
        pack = each.repository.run("pack-objects", "--revs", "--stdout", "-q", stdin=each.revisions.encode())
        yield f"commits/{each.tip}.pack", pack


def _add_bytes(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(content), 0o600
    tar.addfile(member, io.BytesIO(content))


def _add_file(tar: tarfile.TarFile, path: str) -> None:
    status, member = os.lstat(path), tarfile.TarInfo(f"files{path}")
    member.mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
        tar.addfile(member)
    else:
        member.size = status.st_size
        with open(path, "rb") as file:
            tar.addfile(member, file)


@contextmanager
def opened(path: str) -> Iterator[tuple[Manifest, tarfile.TarFile]]:
    try:
        with tarfile.open(path, "r:") as tar:
            first = tar.next()
            manifest: Manifest = json.load(content(tar, first) if first else io.BytesIO())
            if manifest["v"] > FORMAT:
                raise RefusedError("UNDO_FAILED", f"{path} is from a newer Stayhand. Upgrade Stayhand.")
            yield manifest, tar
    except (tarfile.TarError, json.JSONDecodeError, KeyError) as error:
        raise RefusedError(
            "UNDO_FAILED", f"{path} is damaged ({error}). `tar -xf` may read part of it."
        ) from None


def content(tar: tarfile.TarFile, member: tarfile.TarInfo | str) -> IO[bytes]:
    if (stream := tar.extractfile(member)) is None:
        raise tarfile.TarError("a member is not a file")
    return stream
