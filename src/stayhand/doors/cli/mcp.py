"""`stayhand mcp`: the MCP server, on stdio."""

from __future__ import annotations

import click

from stayhand.doors.cli.base import Command, project_folders, which_option, workspace
from stayhand.record.actors import local_actor


@click.command(cls=Command)
@which_option
def mcp(which: str | None) -> None:
    """Serve tasks, limits and verification to an MCP client.

    The agent is --which, else $STAYHAND_AGENT, else the client's own name.

    Example: stayhand mcp --which builder
    """
    workspace()  # so that a wrong --project is reported now, and not on every call
    from stayhand.doors.mcp.server.app import serve

    serve(project_folders(), local_actor(which).which)
