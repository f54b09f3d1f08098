"""The command lines in a host's settings. The hook's is read by hand: a CLI framework is too slow to load."""

from __future__ import annotations

import os
from collections.abc import Sequence

from stayhand.core.errors import InputError

WAIT_SECONDS = 15
MAX_WAIT_SECONDS = 86_400
# How long after the wait the watchdog answers. By default the two stay under any host's own deadline.
GRACE_SECONDS = 12


class HookOptions:
    def __init__(self, args: list[str]) -> None:
        """`args` are the words after the host."""
        self.wait = float(WAIT_SECONDS)
        self.project: str | None = None
        self.never_silent = False
        self.remote = False
        # What follows `||` in an installed command is the shell's.
        rest = iter(args[: args.index("||")] if "||" in args else args)
        for arg in rest:
            name, equals, value = arg.partition("=")
            if name == "--wait-seconds":
                self.wait = _seconds(value if equals else next(rest, ""))
            elif name == "--project":
                self.project = value if equals else next(rest, "")
            elif arg == "--fail-closed":
                self.never_silent = True
            elif arg == "--remote":
                self.remote = True
            elif arg not in ("--json", "--yes", "-y"):
                raise InputError("BAD_INPUT", "The hook has an unknown option. See `stayhand hook --help`.")


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > MAX_WAIT_SECONDS:
        raise InputError("BAD_INPUT", f"--wait-seconds takes a number from 0 to {MAX_WAIT_SECONDS:,}.")
    return float(text)


def split_line(command: Sequence[str]) -> list[str]:
    """Some hosts let a server's `command` hold its arguments too."""
    if not command or " " not in command[0] or os.path.exists(command[0]):
        return list(command)
    import shlex

    try:
        words = [word.strip('"') for word in shlex.split(command[0], posix=os.name == "posix")]
    except ValueError:
        words = []
    return [*(words or command[:1]), *command[1:]]
