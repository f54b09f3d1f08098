"""The working tree by content. Neither the index nor a file's times are trusted to say what changed."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.git import FILE, LINK, PROGRAM, SUBMODULE, Entry, Repository, git, join, split

MAX_FILES = 200_000
MAX_BYTES = 4 * 1024**3

# Never copied: stale bytecode and pytest's cache would change what runs.
_LITTER = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.stayhand|\.DS_Store|\.coverage)(/|$)"
)
_INSTALLED = re.compile(r"(.*/)?([^/]*\.egg-info|node_modules|\.tox|\.nox|\.eggs)/")
_ENVIRONMENT = re.compile(r"(.+/)(pyvenv\.cfg|conda-meta/history)")
# These act on a test run without being imported by it, so being ignored does not take them out of the patch.
_NEVER_HIDDEN = re.compile(
    r"(^|/)(conftest\.py|sitecustomize\.py|tests?/__init__\.py|\.?pytest\.(ini|toml))$|"
    r"(^|/)((vite|vitest|jest|babel)\.(config|workspace)\.\w+|\.babelrc)$|"
    r"^(tests?/)?(pyproject\.toml|tox\.ini|setup\.cfg)$"
)
_BYTECODE = (".pyc", ".pyo")


class Listing(NamedTuple):
    files: list[str]  # What a commit of everything would hold.
    ambient: list[str]  # Ignored files, and folders (ending in a slash), that tests may need.


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def is_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def ignored_in(top: str) -> list[str]:
    return split(git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))


def list_files(repository: Repository) -> Listing:
    top = repository.top
    tracked = split(git(top, "ls-files", "-z", "--cached"))
    others = split(git(top, "ls-files", "-z", "--others", "--exclude-standard"))
    environments = tuple(found[1] for path in others if (found := _ENVIRONMENT.fullmatch(path)))
    files = [path for path in tracked if not is_litter(path)]
    # A marker dropped among tracked files must not hide their new neighbours.
    environments = tuple(
        folder for folder in environments if not any(path.startswith(folder) for path in files)
    )
    ambient = [*environments]
    for path in others:
        if installed := _INSTALLED.match(path):
            ambient.append(installed.group())
        elif not path.startswith(environments) and not is_litter(path):
            # A folder here is a repository of its own, and a link may lead to an environment.
            outside = path.endswith("/") or is_environment(os.path.join(top, path))
            (ambient if outside else files).append(path)
    folder = None
    for path in sorted(ignored_in(top)):
        # Git lists the contents too of a folder that ignores itself, as environments do.
        if path.startswith(environments) or (folder and path.startswith(folder)):
            continue
        folder = path if path.endswith("/") and is_environment(os.path.join(top, path)) else None
        if not is_litter(path) and not path.endswith(_BYTECODE):
            (files if _NEVER_HIDDEN.search(path) else ambient).append(path)
    return Listing(sorted(set(files)), sorted(set(ambient)))


def newly_ignored(repository: Repository, ambient: list[str], former_rules: str) -> list[str]:
    """The ignored files that the baseline's own `.gitignore` files, laid out in a folder, would show."""

    def shown(paths: list[str]) -> list[str]:
        where = (f"--git-dir={repository.git_dir}", f"--work-tree={former_rules}")
        asked = join(f"./{path}" for path in paths)
        output = git(
            former_rules, *where, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, allow=(0, 1)
        )
        still_ignored = set(split(output))
        return [path for path in paths if f"./{path}" not in still_ignored]

    return shown([file for path in shown(ambient) for file in walk(repository.top, path)])


def walk(top: str, path: str) -> Iterator[str]:
    location = os.path.join(top, path)
    if is_litter(path) or _INSTALLED.match(path) or is_environment(location):
        return
    if not path.endswith("/"):
        yield path
    elif not os.path.exists(os.path.join(location, ".git")):
        for child in list(os.scandir(location)):
            yield from walk(top, path + child.name + ("/" if child.is_dir(follow_symlinks=False) else ""))


def scan(repository: Repository, paths: list[str], copy_to: str | None = None) -> dict[str, Entry]:
    """Hash each file as git would. With `copy_to`, the very bytes that were hashed are kept there."""
    if len(paths) > MAX_FILES:
        raise InputError(
            "TOO_LARGE", f"The tree has more than {MAX_FILES:,} files. Ignore the generated ones."
        )
    entries, total = {}, 0
    is_real: dict[str, bool] = {}
    for path in paths:
        source = os.path.join(repository.top, path)
        folder = os.path.dirname(source)
        if folder not in is_real:
            # The index may still list a folder that has since become a link.
            is_real[folder] = os.path.realpath(folder) == os.path.normpath(folder) and os.path.isdir(folder)
            if copy_to and is_real[folder]:
                os.makedirs(os.path.dirname(os.path.join(copy_to, path)), exist_ok=True)
        try:
            status = os.lstat(source)
            total += status.st_size
            if total > MAX_BYTES:
                raise InputError(
                    "TOO_LARGE", f"The tree is larger than {MAX_BYTES >> 30} GiB. Ignore the large files."
                )
            target = copy_to and os.path.join(copy_to, path)
            if is_real[folder] and (entry := _read(repository, source, status, target)):
                entries[path] = entry
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            raise InputError("BAD_INPUT", f"Cannot read {visible(source)}. Check its permissions.") from None
    return entries


def _read(repository: Repository, source: str, status: os.stat_result, target: str | None) -> Entry | None:
    if stat.S_ISDIR(status.st_mode):
        return _submodule(source) if os.path.exists(os.path.join(source, ".git")) else None
    if stat.S_ISLNK(status.st_mode):
        text = os.fsencode(os.readlink(source))
        if target:
            os.symlink(os.fsdecode(text), target)
        return Entry(LINK, blob_name(repository, text))
    if not stat.S_ISREG(status.st_mode):
        return None
    digest = hashlib.new(repository.hash_name, b"blob %d\0" % status.st_size)
    with open(source, "rb") as file, open(target, "wb") if target else nullcontext() as copy:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
            if copy:
                copy.write(chunk)
    is_program = bool(status.st_mode & stat.S_IXUSR)
    if target and is_program:
        os.chmod(target, 0o755)
    return Entry(PROGRAM if is_program else FILE, digest.hexdigest())


def blob_name(repository: Repository, data: bytes) -> str:
    return hashlib.new(repository.hash_name, b"blob %d\0%s" % (len(data), data)).hexdigest()


def _submodule(folder: str) -> Entry:
    inner = Repository(folder)
    commit = inner.commit("HEAD")
    is_dirty = any(not is_litter(line[3:]) for line in split(git(folder, "status", "--porcelain", "-z")))
    return Entry(SUBMODULE, f"{commit}-{tree_hash(inner)}" if is_dirty else commit)


def digest_of(entries: dict[str, Entry]) -> str:
    lines = (f"{entry.mode} {entry.blob} {path}" for path, entry in sorted(entries.items()))
    return hashlib.sha256(join(lines)).hexdigest()


def tree_hash(repository: Repository) -> str:
    return digest_of(scan(repository, list_files(repository).files))
