"""`stayhand proxy`: guard an MCP server."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from stayhand.core.errors import InputError
from stayhand.core.values import check_name
from stayhand.doors.cli.base import Command, project, which_option

# Everything from the server's program on is the server's own, with or without `--`.
SERVER_COMMAND = {"allow_interspersed_args": False}
_YEAR = 366 * 86400


def server_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """How a server is named on the command line."""
    for decorate in (
        click.argument("command", nargs=-1, type=click.UNPROCESSED),
        click.option(
            "--header",
            "headers",
            metavar="'NAME: VALUE'",
            multiple=True,
            help="A header for --url. ${VARIABLE} is filled from the environment.",
        ),
        click.option("--url", metavar="URL", help="A streamable HTTP server, in place of a command."),
        click.option("--name", metavar="SERVER", help="The server's name in rules, grants and the record."),
    ):
        command = decorate(command)
    return command


def server_name(name: str) -> str:
    if "/" in check_name(name.strip(), "server's name"):
        raise InputError("BAD_INPUT", "A server's name cannot hold `/`, which parts it from a tool's name.")
    return name.strip()


def _seconds(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= _YEAR:
        raise click.BadParameter(f"give a number of seconds from 0 to {_YEAR:,}.")
    return value


@click.command(cls=Command, context_settings=SERVER_COMMAND)
@which_option
@server_options
@click.option(
    "--wait-seconds",
    type=float,
    metavar="N",
    callback=_seconds,
    help="Answer PENDING when a call has waited this long for a person. Default: no limit.",
)
@click.option(
    "--call-seconds",
    type=float,
    metavar="N",
    callback=_seconds,
    help="Give up on the server's reply to a call after this long. Default: no limit.",
)
@click.option("--desktop-notices", is_flag=True, help="Show a desktop notice when a call waits.")
def proxy(
    which: str | None,
    name: str | None,
    url: str | None,
    headers: tuple[str, ...],
    command: tuple[str, ...],
    wait_seconds: float | None,
    call_seconds: float | None,
    desktop_notices: bool,
) -> int:
    """Guard an MCP server: a risky call waits for a person.

    Give your MCP client this command in place of the server's. The agent is --which, else $STAYHAND_AGENT,
    else the client's own name.

    \b
    Examples:
      stayhand proxy --name git -- uvx mcp-server-git
      stayhand proxy --url https://example.com/mcp --header 'Authorization: Bearer ${TOKEN}'
    """
    from stayhand.coding.file_server import save_for
    from stayhand.coding.undo.shelf import Shelf
    from stayhand.doors.mcp.proxy.identity import run_id
    from stayhand.doors.mcp.proxy.serve import choose_server, serve
    from stayhand.doors.mcp.proxy.session import Settings
    from stayhand.record.actors import check_agent_name

    agent = which or os.environ.get("STAYHAND_AGENT")
    transport, default_name = choose_server(command, url, headers, agent)
    settings = Settings(
        server=default_name if name is None else server_name(name),
        run=check_name(run_id(), "run's id (STAYHAND_RUN)"),
        agent=check_agent_name(agent) if agent else None,
        wait_seconds=wait_seconds,
        call_seconds=call_seconds,
    )
    if desktop_notices:
        os.environ["STAYHAND_NOTIFY_DESKTOP"] = "1"
    guarded = project()
    guarded.config()  # a broken file is refused now, when the client shows why its server did not start
    settings.pledge = guarded.pledge
    if command:
        settings.save = partial(
            save_for, command=command, shelf=lambda: Shelf(guarded.root, guarded.config())
        )
    return serve(guarded.gate, guarded.config, settings, transport)
