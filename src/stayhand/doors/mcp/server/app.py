"""Putting the server together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import CallToolResult, InputRequiredResult

from stayhand import __version__
from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.doors.mcp.server import limit_tools, replies, stdio, task_tools, verify_tools
from stayhand.doors.mcp.server.connection import Connection

INSTRUCTIONS = (
    "A task board with a gate. Take work with claim_task, and finish it with task_transition (complete, with a "
    "note). guard tries any move without making it. A refusal is a result with a code, and its message says what "
    "to do. If a person must answer first, park_task and claim another."
)


class _Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The SDK drops an argument that it does not know, and a misspelt `proof` must not pass as none."""
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            # A client may send `which` with a move as it does with `guard`. It never changes who acts.
            if tool.name == name and (unknown := sorted(arguments.keys() - {*known, "which"})):
                takes = ", ".join(known) or "none"
                message = f"{name} has no argument {visible(unknown[0][:60])}. Its arguments: {takes}."
                return replies.failure(InputError("BAD_INPUT", message))
        return await super().call_tool(name, arguments, context)

    async def run_stdio_async(self) -> None:
        await stdio.run(self._lowlevel_server)


def build(connection: Connection) -> MCPServer:
    server = _Server("stayhand", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    task_tools.register_reads(server, connection)
    task_tools.register_writes(server, connection)
    limit_tools.register(server, connection)
    verify_tools.register(server)
    return server


def serve(folders: Sequence[str], which: str | None) -> None:
    """Serve one client on stdio until it hangs up, then end the run that it opened."""
    connection = Connection(folders, which)
    try:
        build(connection).run("stdio")
    finally:
        connection.close()
