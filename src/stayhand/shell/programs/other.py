"""A program that has no table, such as a test runner. It may run the folder's code, and use its arguments."""

from __future__ import annotations

import os
from itertools import pairwise

from stayhand.shell.effects import UNKNOWN, derived, is_known
from stayhand.shell.options import Options
from stayhand.shell.state import Shell

_CARRIED = ("curl", "wget", "scp")
_CARRIED_PAIRS = (
    *("sh -c", "bash -c", "bash -lc", "rm -rf", "pip install", "gh pr", "docker volume", "docker compose"),
    *(
        f"git {verb}"
        for verb in ("push", "reset", "checkout", "restore", "clean", "stash", "branch", "add", "commit")
    ),
)
_SCHEMES = ("http://", "https://", "ws://", "wss://", "ftp://")
# These work on the project's code, or on what this machine can fetch again, whatever their words say.
_LOCAL = (
    "pytest unittest doctest jest vitest mocha ava rspec phpunit ctest playwright cypress tox nox ruff mypy pyright"
    " black isort flake8 pylint coverage tsc eslint prettier biome gofmt golangci-lint cmake ninja meson bazel swift"
    " xcodebuild flutter dart pod ccache pyenv nvm fnm volta rbenv rustup asdf mise conan vcpkg flatpak dpkg rpm nix"
    " ack ast-grep sg semgrep code open xdg-open tput jj hg svn git-lfs pkill pip-compile"
    " pre-commit ip defaults adb xcrun wt gt"
)
_TASK_RUNNERS = ("make", "gmake", "rake", "gradle", "gradlew", "mvn", "mvnw")  # each word is a task
_FRAMEWORKS = ("rails", "artisan", "manage.py", "django-admin", "mix", "just", "task", "nx", "turbo")
_BROKERS = ("nats", "mqtt", "rabbitmqadmin")  # what these publish is a message
_KEY_STORES = ("redis-cli", "valkey-cli", "keydb-cli")  # their row reads all their verbs
_QUERIES = ("query", "sql", "execute", "shell", "psql", "dbshell", "pg:psql", "--sql", "--query", "--command")
_VIEWERS = ("open", "xdg-open", "lynx", "w3m", "links", "lychee")
# Pairs of words that are a person's command, whatever the program has been renamed to.
_TELLTALES = ("approvals approve", "approvals deny", "approvals watch", "grants revoke", "operations resolve")
# Words that are Stayhand's command after its name, even behind a program that is not known to run it.
_DISTINCT = (
    "approvals grants operations key token serve install uninstall hook pause resume task limits store init"
)


def other(shell: Shell, name: str, args: list[str], stdin: str, *, own: bool) -> str:
    """With `own` it is called by its path, as the project's own programs are."""
    if not is_known(name):
        shell.runs_code(name + stdin)
        # It may be any program, so the arguments are read as those of the ones that matter most.
        if args[:1] == ["push"]:
            shell.run(["git", *args], stdin)
        if args[:1] in (["-rf"], ["-fr"]):
            shell.run(["rm", *args], stdin)
    shell.effects.add("run", shell.folder)
    if name.removeprefix("-m ") not in _LOCAL.split() and name not in _KEY_STORES:
        _read_verbs(shell, name, args, stdin, own=own)
    for place, (arg, following) in enumerate(pairwise([*args, ""])):
        if f"{arg} {following}" in _TELLTALES:
            shell.effects.add("persons-command", f"{arg} {following}")
        elif os.path.basename(arg) == "stayhand":  # which may be only a folder
            if Options(args[place + 1 :], "--project --which").first in _DISTINCT.split():
                shell.run(["stayhand", *args[place + 1 :]], stdin)
        elif arg in _CARRIED or f"{arg} {following}" in _CARRIED_PAIRS:  # it is a wrapper that has no row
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
    shell.effects.add("given", *given)
    return derived(stdin, *args, *(shell.files.get(os.path.normpath(path), UNKNOWN) for path in given))


def _read_verbs(shell: Shell, name: str, args: list[str], stdin: str, *, own: bool) -> None:
    from stayhand.shell.programs import verbs

    verbs.read(shell, [name], own=True)  # such as `bin/deploy`
    if name == "mix":  # its `release` only builds one
        args = [arg.replace(".", ":").replace("hex:", "") for arg in args if arg != "release"]
    if name in _TASK_RUNNERS:
        options = Options(args, "-C -f -j -p -x -pl -P -D --directory --file --projects")
        for task in [] if options.has("-n") else options.operands:
            verbs.read(shell, [task.lstrip(":")], own=True)
    elif not (name in _BROKERS and "publish" in args):
        verbs.read(shell, args, own=own or name in _FRAMEWORKS)
    if any(
        option in ("-X", "--method", "--request") and value.upper() == "DELETE"
        for option, value in pairwise(args)
    ):
        shell.act("destroy")
    if any(arg.partition("=")[0] in _QUERIES for arg in args):
        from stayhand.shell.programs.databases import sql_in_arguments

        sql_in_arguments(shell, [*args, stdin])
    if (
        "--" in args[:-1] and name not in ("kubectl", "oc", "heroku") and not own
    ):  # as in `doppler run -- COMMAND`
        with shell.child():
            shell.run(args[args.index("--") + 1 :], stdin)
