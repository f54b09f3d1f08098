"""The `stayhand` program. A hook starts it for every tool call, so `hook` goes round the CLI framework."""

from __future__ import annotations

import gc
import os
import sys


def main() -> None:
    args = sys.argv[1:]
    if len(args) >= 2 and args[0] == "hook" and not args[1].startswith("-") and "--help" not in args:
        gc.disable()  # the process is brief, and collecting during its imports would cost it a tenth
        from stayhand.doors.hooks.entry import main as hook

        os._exit(hook(args[1:]))  # it has flushed its answer, and tearing down would only add to the wait
    gc.set_threshold(10_000)  # imports make many objects, and next to no garbage
    from stayhand.doors.cli.app import run

    status = run(args)
    gc.collect()  # which closes the store
    gc.freeze()  # or the exit would walk what is left several times
    sys.exit(status)
