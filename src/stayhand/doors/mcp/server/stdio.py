"""The SDK's stdio transport, with a limit on a line. By itself it would hold a line of any length."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from typing import IO, Any, cast

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError

from stayhand.doors.mcp.proxy import wire


async def run(server: Server[Any]) -> None:
    async def lines() -> AsyncIterator[str]:
        found = wire.read_lines(_take_input(), wire.MAX_CLIENT_BYTES)
        while line := await anyio.to_thread.run_sync(next, found, b""):
            if isinstance(line, wire.Oversized):
                problem = f"The message is larger than {wire.MAX_CLIENT_BYTES:,} bytes. Send less."
                refusal = wire.error(wire.salvage_id(line), wire.INVALID_REQUEST, problem)
                await replies.send(SessionMessage(JSONRPCError.model_validate(refusal)))
            else:
                yield line.decode(errors="replace")

    # The transport only iterates over its input.
    async with stdio_server(stdin=cast("anyio.AsyncFile[str]", lines())) as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def _take_input() -> IO[bytes]:
    """Move the client's pipe off standard input, so that no child process can read from it."""
    pipe = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return open(pipe, "rb", closefd=False)
