"""`stayhand init`."""

from __future__ import annotations

import os

import click

from stayhand.core import config, places
from stayhand.doors.cli.base import Command, emit, project_folders, say
from stayhand.hosts import HOOKS

STARTER = """\
# Stayhand's rules for this project. With none, reads run, and a write asks only when it looks steered by
# untrusted content. Try a call without running it:  stayhand check pay '{"amount": 250}'

# [tools.git_log]
# effect = "read"                       # read | idempotent | write

# [[rule]]                              # of all that match, the strictest wins
# tool = "pay*"
# when = { amount = { above = 100 } }
# decision = "ask"                      # allow | ask | block

# [[cap]]
# tool = "pay*"
# per = "day"                           # run | hour | day
# sum = "amount"                        # leave out to count calls
# max = 500

# [trust]                               # sending to these never looks steered
# domains = ["example.com"]

# [log]
# summaries = true                      # keep one masked line about each call, for `stayhand log`
# days = 30

# [notify]
# desktop = true

# [limits]
# mode = "enforce"                      # or "advisory"
# max_pending = 50
"""


@click.command(cls=Command)
@click.argument("folder", required=False, type=click.Path(file_okay=False))
def init(folder: str | None) -> None:
    """Make a folder a project, with a starter stayhand.toml.

    It keeps a config that is there already. The store and your key are made by the first write.

    Example: stayhand init
    """
    root = places.in_main_checkout(os.path.realpath(folder or (*project_folders(), ".")[0]))
    path = os.path.join(root, config.FILE_NAME)
    os.makedirs(root, exist_ok=True)
    created = not os.path.lexists(path)
    if created:
        with open(path, "x", encoding="utf-8") as file:
            file.write(STARTER)
    config.load(path)

    def draw(_: object) -> None:
        say(f"Wrote {path}." if created else f"Kept {path}, which is valid.")
        say("\nNext, connect an agent:")
        say(f"  stayhand install HOST                   a coding agent: {', '.join(HOOKS)}")
        say("  stayhand proxy -- SERVER_COMMAND        any MCP server")
        say("  @project.tool                           any Python function")
        say("and answer it in `stayhand serve` or `stayhand approvals watch`.")
        say("\nTo see each call's command or targets in `stayhand log`, turn on `summaries` in the config.")

    emit({"root": root, "config": path, "created": created}, draw)
