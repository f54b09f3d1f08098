"""Which handler knows each program. A handler's module is loaded only when a command needs it.

A handler takes the shell, the program's name, its arguments and its input, notes the effects, and returns
what the program would print, or None where that is unknown.
"""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING

from stayhand.shell.effects import UNKNOWN, derived, is_known

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

_HANDLERS = {
    "builtins.inert": ": [ test true false exit return break continue shift sleep wait set shopt umask ulimit"
    " type hash jobs kill ps pgrep lsof date id whoami uname nproc seq df du stat file tree wc man help"
    " shasum sha256sum md5sum printenv",
    "builtins.change_folder": "cd pushd popd",
    "builtins.declare": "export declare local readonly typeset unset alias",
    "builtins.read": "read mapfile readarray",
    "builtins.echo": "echo printf",
    "builtins.name_path": "pwd mktemp which dirname basename realpath readlink ls",
    "builtins.evaluate": "eval trap",
    "files.show": "cat bat head tail less more nl tac grep egrep fgrep rg ag cut column diff cmp comm jq od"
    " hexdump strings json.tool",
    "files.transform": "sed gsed awk gawk sort uniq yq",
    "files.decode": "base64 base32 xxd rev tr zcat uudecode",
    "files.remove": "rm rmdir unlink shred trash trash-put rimraf",
    "files.copy": "cp mv ln install",
    "files.change": "tee touch truncate mkdir chmod chown chgrp chattr vi vim nvim nano ed ex emacs sponge",
    "files.wipe": "mkfs wipefs blkdiscard",
    "files.dd": "dd",
    "files.unpack": "tar unzip",
    "files.find": "find fd",
    "files.patch": "patch apply_patch",
    "files.credentials": "crontab ssh-keygen ssh-copy-id",
    "launchers.wrapper": "sudo doas env command builtin exec nohup setsid nice ionice stdbuf time timeout"
    " gtimeout chronic unbuffer caffeinate xvfb-run busybox flock strace noglob cross-env",
    "launchers.joined": "watch su script tmux screen",
    "launchers.xargs": "xargs parallel",
    "launchers.sh": "sh bash zsh dash ksh ash fish source .",
    "code.interpreter": "python pypy node nodejs tsx ruby perl php lua osascript pwsh powershell",
    "git.git": "git",
    "git.forge": "gh glab",
    "network.curl": "curl",
    "network.wget": "wget",
    "network.httpie": "http https xh",
    "network.socket": "ssh sftp ftp nc ncat netcat telnet socat dig nslookup host ping mail mailx sendmail mutt",
    "network.openssl": "openssl",
    "network.transfer": "scp rsync rclone aws gsutil",
    "packages.manager": "pip pipx uv poetry pdm pipenv hatch rye pixi conda mamba micromamba npm pnpm yarn bun"
    " deno cargo go gem bundle composer brew apt apt-get dnf yum apk snap dotnet zypper luarocks",
    "packages.installer": "easy_install cpan cpanm",
    "packages.pacman": "pacman yay paru",
    "packages.runner": "npx pnpx bunx uvx",
    "packages.publisher": "twine",
    "packages.container": "docker podman",
    "own.stayhand": "stayhand",
    "own.host": "claude codex gemini cursor-agent",
}
PROGRAMS = {name: handler for handler, names in _HANDLERS.items() for name in names.split()}
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_VERSIONED = ("python", "pypy", "pip", "easy_install", "perl", "ruby", "php")
_CARRIED = ("curl", "wget", "scp")
_CARRIED_PAIRS = {
    ("sh", "-c"),
    ("bash", "-c"),
    ("bash", "-lc"),
    ("git", "push"),
    ("rm", "-rf"),
    ("pip", "install"),
}
_SCHEMES = ("http://", "https://", "ws://", "wss://", "ftp://")
_VIEWERS = ("open", "xdg-open", "lynx", "w3m", "links", "lychee")
# Pairs of words that are a person's command, whatever the program has been renamed to.
_TELLTALES = {
    ("approvals", "approve"),
    ("approvals", "deny"),
    ("approvals", "watch"),
    ("grants", "revoke"),
    ("operations", "resolve"),
}


def knows(name: str) -> bool:
    return name in PROGRAMS


def program_name(word: str) -> str:
    name = os.path.basename(word).lower().removesuffix(".exe")
    wild = len(name) < 40 and name.strip("*?") and any(mark in name for mark in "*?[")
    if wild and fnmatchcase("stayhand", name):
        return "stayhand"
    name = "mkfs" if name.startswith("mkfs.") else name
    versionless = name.rstrip("0123456789.").removesuffix("-")
    return versionless if versionless in _VERSIONED else name


def run(shell: Shell, argv: list[str], stdin: str) -> str:
    program, args = argv[0], argv[1:]
    name = program_name(program)
    if "/" in program and os.path.dirname(program) not in _SYSTEM_FOLDERS:
        _call("launchers.script", shell, program, args, stdin)
    output = _call(PROGRAMS.get(name, "catalog.other"), shell, name, args, stdin)
    return derived(stdin, *args) if output is None else output


def _call(handler: str, shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    module, function = handler.split(".")
    output: str | None = getattr(import_module(f"{__package__}.{module}"), function)(shell, name, args, stdin)
    return output


def other(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    """A program with no handler, such as a test runner. It may run the folder's code, and use its arguments."""
    if not is_known(name):
        shell.runs_code(name + stdin)
        # It may be any program, so the arguments are read as those of the ones that matter most.
        if args[:1] == ["push"]:
            shell.run(["git", *args], stdin)
        if args[:1] in (["-rf"], ["-fr"]):
            shell.run(["rm", *args], stdin)
    shell.effects.runs.append(shell.folder)
    if not _TELLTALES.isdisjoint(pairwise(args)):
        shell.effects.concerns.add("persons-command")
    for place, (arg, following) in enumerate(pairwise([*args, ""])):
        if os.path.basename(arg) == "stayhand":
            _call("own.mentioned", shell, name, args[place + 1 :], stdin)
        elif arg in _CARRIED or (arg, following) in _CARRIED_PAIRS:  # it is a wrapper that has no handler
            return shell.run(args[place:], stdin)
        elif (address := arg.partition("=")[2] if arg.startswith("-") else arg).startswith(_SCHEMES):
            shell.contact(address, "read" if name in _VIEWERS else "install")
    left_out = ("--exclude", "--extend-exclude", "--ignore", "--skip")
    given = shell.paths(
        [
            arg.rpartition("=")[2]
            for before, arg in zip(["", *args], args, strict=False)
            if (not arg.startswith("-") or "=" in arg)
            and not arg.startswith(left_out)
            and not (before.startswith(left_out) and "=" not in before)
        ]
    )
    shell.effects.given += given
    return derived(stdin, *args, *(shell.files.get(os.path.normpath(path), UNKNOWN) for path in given))
