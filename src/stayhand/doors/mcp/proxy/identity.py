"""What a proxy is told by nobody: its server's name, and the run that its calls belong to."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import urlsplit

from stayhand.core.values import canonical

_WRAPPERS = {"uv", "uvx", "npx", "npm", "pnpm", "bunx", "pipx", "env", "timeout", "disclaimer", "stayhand"}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_LAUNCHERS = _WRAPPERS | _SHELLS | {"node", "bun", "deno", "python", "docker", "podman", "java", "go"}
_NOT_NAMES = _LAUNCHERS | {"run", "exec", "tool", "dlx"}
_SWITCHES = {"-y", "--yes", "-i", "-it", "--rm", "--init", "-m", "-u", "-q", "--quiet", "-jar", "--"}
_SCRIPT = re.compile(r"\.(py|[cm]?[jt]s|sh|jar|exe|cmd)$")
_VERSIONED = re.compile(r"((?:@[\w.-]+/)?[A-Za-z][\w.-]*)(?:@|==)(?:latest|[\^~v]?\d+(?:\.\d+){0,2})")


def name_for_command(command: Sequence[str]) -> str:
    """A readable stem and a hash of the whole command. What the server calls itself is not used: two copies
    with different roots say the same, and any server could claim another's name and its grants."""
    words = [_settled(word) for word in command]
    candidates = (
        _program(word)
        for before, word in zip(["--", *words], words, strict=False)
        if not word.startswith("-") and "=" not in word and (before in _SWITCHES or before[:1] != "-")
    )
    return _name(next((stem for stem in candidates if stem not in _NOT_NAMES), _program(words[0])), words)


def name_for_url(url: str) -> str:
    parts = urlsplit(url)
    return _name(parts.hostname or "", [parts.hostname, parts.port, parts.path.rstrip("/"), parts.query])


def _settled(word: str) -> str:
    """An upgraded package is the same server, so that its pins hold. A script in another folder is not."""
    if versioned := _VERSIONED.fullmatch(word):
        return versioned[1]
    is_path = word in (".", "..") or word.startswith(("./", "../")) or _SCRIPT.search(word)
    return os.path.abspath(word) if is_path and not word.startswith("-") else word


def _program(word: str) -> str:
    stem = _SCRIPT.sub("", os.path.basename(word)).lower()
    return "python" if re.fullmatch(r"python[\d.]*", stem) else stem


def _name(stem: str, identity: object) -> str:
    return f"{re.sub(r'[^a-z0-9_]+', '-', stem)[:40].strip('-') or 'server'}-{_digest(identity, 4)}"


def _digest(value: object, size: int) -> str:
    return blake2b(canonical(value).encode(errors="backslashreplace"), digest_size=size).hexdigest()


class _Process(NamedTuple):
    pid: int
    parent: int
    started: str
    words: list[str]


def run_id() -> str:
    """`STAYHAND_RUN`, else an id that every proxy started by the same client process arrives at."""
    if chosen := os.environ.get("STAYHAND_RUN", "").strip():
        return chosen
    import socket

    client = _describe(os.getppid())
    while client and client.parent > 1 and _is_wrapper(client) and (parent := _describe(client.parent)):
        client = parent
    # The start time tells apart two clients that were given the same process id.
    process = [client.pid, client.started] if client else [os.getppid()]
    return f"mcp_{_digest([socket.gethostname(), *process], 8)}"


def _is_wrapper(process: _Process) -> bool:
    # A client holds the other end of our input. A process that reads the same end only passed it down.
    stdin = _stdin_of(process.pid)
    if stdin.startswith(("pipe:", "socket:")) and stdin == _stdin_of(os.getpid()):
        return True
    first, second = (*map(_program, process.words[:2]), "", "")[:2]
    if first in _SHELLS:
        return second == "-c" or second in _WRAPPERS
    return first in _WRAPPERS or (first in ("node", "python") and second.removesuffix("-cli") in _WRAPPERS)


def _stdin_of(pid: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/fd/0")
    except OSError:
        return ""


def _describe(pid: int) -> _Process | None:
    import subprocess  # a hook, which must start quickly, uses this module for the names

    try:
        if os.path.exists("/proc/self/stat"):
            with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as cmdline:
                fields = stat.read().rpartition(b")")[2].decode().split()
                words = os.fsdecode(cmdline.read(4096)).split("\0")
            # npm retitles itself with one word that holds spaces.
            retitled = words[0].startswith("npm ")
            return _Process(pid, int(fields[1]), fields[19], ["npm"] if retitled else words)
        command = ["ps", "-o", "ppid=", "-o", "lstart=", "-o", "command=", "-p", str(pid)]
        environment = {**os.environ, "LC_ALL": "C", "TZ": "UTC"}
        done = subprocess.run(command, capture_output=True, env=environment, timeout=5, check=True)
        fields = os.fsdecode(done.stdout).split()
        return _Process(pid, int(fields[0]), " ".join(fields[1:6]), fields[6:])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError):
        return None
