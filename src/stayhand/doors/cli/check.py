"""`stayhand check`: the dry run of a call."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from stayhand.core.ids import ordered_id
from stayhand.core.text import decode
from stayhand.core.values import MAX_ARGUMENT_BYTES, parse_json, too_large
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import EXIT_STATUS, Command, emit, project, say, which_option

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Verdict


@click.command(cls=Command)
@click.argument("tool")
@click.argument("args_json", default="{}")
@click.option("--run", metavar="ID", help="Judge it as this run's next call. Default: $STAYHAND_RUN.")
@click.option("--server", metavar="NAME", help="The MCP server that has the tool. Or write SERVER/TOOL.")
@click.option("--subject", metavar="NAME", help="Whom the call serves.")
@which_option
def check(
    tool: str, args_json: str, run: str | None, server: str | None, subject: str | None, which: str | None
) -> int:
    """Say what would be decided of a call. It runs and writes nothing.

    Give - for ARGS_JSON to read it from standard input. It cannot know what a Python function's decorator
    declares: use project.check for those. Exit status: 0 allow, 1 block, 3 ask.

    Example: stayhand check pay '{"amount": 250}'
    """
    opened = project()
    actor = opened.actor(which)
    if server is None and all(tool.rpartition("/")):
        server, _, tool = tool.rpartition("/")
    call: Call = {
        "op": ordered_id("op"),
        "tool": tool,
        "server": server,
        "args": parse_json(_from_stdin() if args_json == "-" else args_json, "ARGS_JSON"),
        "agent": actor.which or "agent",
        "run": run or actor.run or ordered_id("run"),
        "subject": subject,
    }
    if not opened.server_url:
        call = opened.local_gate().complete(call, agent_known=actor.which is not None)
    verdict = opened.gate.check(call)
    emit(verdict, _draw)
    return EXIT_STATUS[verdict["decision"]]


def _from_stdin() -> str:
    limit = 2 * MAX_ARGUMENT_BYTES
    if len(data := sys.stdin.buffer.read(limit + 1)) > limit:
        raise too_large()
    return decode(data, "Standard input")


def _draw(verdict: Verdict) -> None:
    say(verdict["decision"], bold=True, fg=cards.COLOURS[verdict["decision"]])
    cards.checks(verdict["checks"])
