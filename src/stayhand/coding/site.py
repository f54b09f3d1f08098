"""Where a path lies: in the project, among Stayhand's own files, or among the user's credentials."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stayhand.coding.notes import Notes
from stayhand.core import places
from stayhand.hosts import CREDENTIALS, HOOKS, SETTINGS_FILES
from stayhand.hosts.host import BlindSpot
from stayhand.shell.effects import MARKS, UNKNOWN, is_known, known_start

_DRIVE = r"(?:^|/)[A-Za-z]:[/\\]"
_SMALL_FILE = 128 * 1024
_MIN_PREFIX = 3  # of a pattern in a temporary folder, such as `run-*`
_UNKNOWNS = str.maketrans(dict.fromkeys(MARKS, "*"))
_WILDCARDS = str.maketrans(dict.fromkeys((*MARKS, "?", "["), "*"))
_HOSTS_NOTES = ("plans", "projects", "memories", "tmp")
_OWN = ("stayhand.toml", ".stayhand", *SETTINGS_FILES)
_CREDENTIALS = (
    ".ssh .aws .azure .gnupg .kube .docker/config.json .netrc .npmrc .pypirc .pgpass .git-credentials .env"
    " .vault-token .password-store .config/gh .config/gcloud .config/git/credentials .cargo/credentials"
    " .cargo/credentials.toml .gem/credentials .m2/settings.xml .terraformrc library/keychains"
    f" etc/passwd etc/shadow etc/sudoers etc/sudoers.d etc/ssh {' '.join(CREDENTIALS)}"
)
_STARTUP = (
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bashrc.d .profile .zshrc .zshenv .zprofile"
    " .zlogin .zlogout .kshrc .cshrc .tcshrc .xprofile .pam_environment .gitconfig .config/git/config"
    " .config/fish .config/nushell .config/powershell .config/autostart .config/systemd .config/environment.d"
    " library/launchagents library/launchdaemons etc/profile etc/profile.d etc/bash.bashrc etc/bashrc etc/zsh"
    " etc/zshrc etc/zshenv etc/environment etc/crontab etc/cron.d etc/systemd"
)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lineage(path: str) -> Iterator[str]:
    """A path, and each folder above it but the root, which `places.upward` includes."""
    while (parent := os.path.dirname(path)) != path:
        yield path
        path = parent


class Site:
    """`root` is the project, or with none the folder that the agent was started in. `folder` is its cwd."""

    is_past = False  # the call is from a transcript, so what lies on the disk today is not its to save or add

    def __init__(self, root: str, folder: str, notes: Notes) -> None:
        self.is_windows = os.path.sep == "\\" or (":" in folder and bool(re.search(_DRIVE, folder)))
        self.root = self._resolved(root)
        self.folder = self._resolved(folder)
        self.notes = notes
        self.shell_variables: dict[str, str] = {}  # those that the host is known to set in its shell
        self.blind_spots: frozenset[BlindSpot] = frozenset()
        self.home = self._resolved(os.path.expanduser("~"))
        ours = self._resolved(places.home())
        shared = within(self.home, ours) or within(self.root, ours)  # then only some of it is Stayhand's
        self._private = (
            [f"{ours}/{name}" for name in ("keys", "default", "sessions", "undo")] if shared else [ours]
        )
        self.checkout = self.checkout_of(self.folder)
        self._found: list[str] | None = None
        self.worktree = self.root
        if self.checkout and within(self.root, main := self._plain(places.in_main_checkout(self.checkout))):
            self.worktree = self._plain(
                os.path.normpath(os.path.join(self.checkout, os.path.relpath(self.root, main)))
            )
        if within(self.home, self.worktree):  # the whole home is no project to be free in
            self.worktree = self.checkout or self.worktree
        self.roots = [each for each in {self.root, self.worktree} if not within(self.home, each)]

    def _plain(self, path: str) -> str:
        if not self.is_windows:
            return path
        from stayhand.coding import windows

        return windows.plain(path)

    def _resolved(self, path: str) -> str:
        return self._plain(os.path.realpath(self._plain(path)))

    @staticmethod
    def checkout_of(folder: str) -> str | None:
        return next((each for each in lineage(folder) if os.path.exists(f"{each}/.git")), None)

    def text(self, path: str, limit: int = _SMALL_FILE) -> str | None:
        """Never of a pipe or a device, which could block."""
        try:
            status = os.stat(path)
            if not is_known(path) or not stat.S_ISREG(status.st_mode) or status.st_size > limit:
                return None
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(limit)
        except (OSError, ValueError):
            return None

    def is_foreign(self, path: str) -> bool:
        return bool(self.notes.get("foreign")) and any(
            self.notes.get(f"foreign {each}") for each in lineage(self.real(path))
        )

    def is_agents(self, path: str) -> bool:
        return bool(self.notes.get(f"wrote {self.real(path)}"))

    def real(self, path: str) -> str:
        return self.spellings(path)[1] if path.startswith("/") or os.path.isabs(path) else path

    @staticmethod
    def _temporary_folders() -> set[str]:
        return set(map(os.path.realpath, ("/tmp", "/var/tmp", os.environ.get("TMPDIR") or "/tmp")))

    def is_temporary(self, path: str) -> bool:
        folders = self._temporary_folders()
        return not within(path, self.home) and any(within(path, each) and path != each for each in folders)

    def is_scratch(self, path: str) -> bool:
        """Whether it lies under a name in a temporary folder, where nothing is meant to last."""
        if within(path, self.home):
            return False
        names = {
            folder: path[len(folder) + 1 :] for folder in self._temporary_folders() if within(path, folder)
        }
        return any(self._is_scratch_name(folder, name.partition("/")[0]) for folder, name in names.items())

    def _is_scratch_name(self, folder: str, name: str) -> bool:
        pattern, top = name.translate(_WILDCARDS), f"{folder}/{name}"
        if not name or ("*" in pattern and pattern.index("*") < _MIN_PREFIX):
            return False
        if any(_covers(top.translate(_UNKNOWNS), each) for each in (self.root, self.home)):
            return False
        if not os.path.lexists(top):
            return True
        # What lies beside the project may well be another.
        return os.path.dirname(self.root) != folder and os.lstat(top).st_uid == os.getuid()

    def is_hosts_notes(self, path: str) -> bool:
        """A coding agent's plans and memory, which it rewrites as it pleases."""
        folders = {os.path.dirname(hooks.file) for hooks in HOOKS.values()}
        return any(
            within(path, f"{self.home}/{folder}/{name}") for folder in folders for name in _HOSTS_NOTES
        )

    def branch(self, folder: str) -> str:
        if not (checkout := self.checkout_of(folder) if is_known(folder) else None):
            return UNKNOWN
        elsewhere = (
            (self.text(f"{checkout}/.git") or "").removeprefix("gitdir:").strip()
        )  # as a worktree's is
        head = self.text(os.path.join(checkout, elsewhere or ".git", "HEAD"))
        return UNKNOWN if head is None or ".invalid" in head else head.partition("refs/heads/")[2].strip()

    def spellings(self, path: str, *, follow: bool = True) -> tuple[str, str]:
        """As written, and with links resolved. Removing a link leaves its target, so it is not followed."""
        known = known_start(path := self._plain(path))
        if not known:
            return path, path
        cut = len(path) if follow and known == path else known.rfind("/") + 1
        real = os.path.join(os.path.realpath(path[:cut]), path[cut:])
        return self._plain(os.path.normpath(path)), self._plain(os.path.normpath(real))

    def is_inside(self, path: str) -> bool:
        return any(within(path, root) for root in self.roots)

    def is_secret(self, path: str) -> bool:
        """Stayhand's keys and stores."""
        return _named(path, [".stayhand"]) or any(_reaches(path, each) for each in self._private)

    def is_own(self, path: str, *, patterns: bool = True) -> bool:
        """A config anywhere counts: a new one would make a project of its own, without the person's rules."""
        if (
            is_own_name(path)
            or self.is_secret(path)
            or any(within(path, self._plain(each)) for each in _program())
        ):
            return True
        if not (patterns and _is_pattern(path)):
            return False
        depth = path.count("/")  # `*/build` leads through no file
        return any(
            _reaches(path, each) and (depth == each.count("/") or os.path.isdir(each))
            for each in self._own_files()
        )

    def holds_own(self, path: str) -> bool:
        """Whether removing this removes one of them. Above the project that is for a person to judge."""
        if _covers(path, os.path.dirname(self.root)) or path == "/" or _covers(path, self.home):
            return False
        return any(
            _covers(path, each)
            for each in (*self._own_files(), *self._private, *map(self._plain, _program()))
        )

    def is_credential(self, path: str) -> bool:
        return self._is_users(path, _CREDENTIALS)

    def is_startup(self, path: str) -> bool:
        return self._is_users(path, _STARTUP)

    def _is_users(self, path: str, listed: str) -> bool:
        names = listed.split()
        if self.is_inside(path):
            return False
        return _named(path, names) or (
            _is_pattern(path) and any(_reaches(path, f"{self.home}/{name}") for name in names)
        )

    def _own_files(self) -> list[str]:
        if self._found is None:
            paths = (f"{folder}/{name}" for folder in {self.root, self.worktree, self.home} for name in _OWN)
            self._found = [path for path in paths if os.path.lexists(path)]
        return self._found


def is_own_name(path: str) -> bool:
    """Whether a path is named like a config or a store of Stayhand's, or like a host's settings."""
    return _named(path, _OWN)


def _program() -> list[str]:
    """The installed Stayhand. A checkout of its source is a project like any other."""
    package = os.path.dirname(os.path.dirname(places.__file__))
    installed = os.path.basename(os.path.dirname(package)) in ("site-packages", "dist-packages")
    command = os.path.join(os.path.dirname(sys.executable), "stayhand.exe" if os.name == "nt" else "stayhand")
    return [command, package] if installed else [command]


def _named(path: str, names: tuple[str, ...] | list[str]) -> bool:
    padded = f"{path.lower()}/"  # macOS and Windows ignore case
    return any(f"/{name}/" in padded for name in names)


def _is_pattern(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def _match(pattern: str, name: str) -> bool:
    if pattern.lower() == name.lower():
        return True
    hidden = name.startswith(".") and not pattern.startswith(".")
    return _is_pattern(pattern) and len(pattern) < 256 and not hidden and fnmatchcase(name, pattern)


def _reaches(pattern: str, path: str) -> bool:
    """Whether a pattern can stand for the path, or for something in it."""
    return pattern.count("/") >= path.count("/") and all(map(_match, pattern.split("/"), path.split("/")))


def _covers(pattern: str, path: str) -> bool:
    """Whether a pattern can stand for the path, or for a folder above it."""
    return pattern.count("/") <= path.count("/") and all(map(_match, pattern.split("/"), path.split("/")))
