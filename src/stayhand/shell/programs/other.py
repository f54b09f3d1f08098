"""A program that has no table, such as a test runner. It may run the folder's code, and use its arguments."""

import os
from itertools import pairwise

from stayhand.shell.effects import UNKNOWN, derived, is_known
from stayhand.shell.options import Options
from stayhand.shell.state import Shell

_CARRIED = ("curl", "wget", "scp")
_CARRIED_PAIRS = ("sh -c", "bash -c", "bash -lc", "git push", "rm -rf", "pip install")
_SCHEMES = ("http://", "https://", "ws://", "wss://", "ftp://")
_VIEWERS = ("open", "xdg-open", "lynx", "w3m", "links", "lychee")
# Pairs of words that are a person's command, whatever the program has been renamed to.
_TELLTALES = ("approvals approve", "approvals deny", "approvals watch", "grants revoke", "operations resolve")
# Words that are Stayhand's command after its name, even behind a program that is not known to run it.
_DISTINCT = (
    "approvals grants operations key token serve install uninstall hook pause resume task limits store init"
)


def other(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    if not is_known(name):
        shell.runs_code(name + stdin)
        # It may be any program, so the arguments are read as those of the ones that matter most.
        if args[:1] == ["push"]:
            shell.run(["git", *args], stdin)
        if args[:1] in (["-rf"], ["-fr"]):
            shell.run(["rm", *args], stdin)
    shell.effects.add("run", shell.folder)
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
