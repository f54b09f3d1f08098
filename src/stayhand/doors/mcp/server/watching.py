"""Tools that take minutes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

import anyio
from mcp.server.mcpserver import Context
from mcp_types import CallToolResult

from stayhand.doors.mcp.server.replies import reply
from stayhand.tasks.proofs.runner import Watch


async def watched(ctx: Context, act: Callable[[Watch], Mapping[str, object]]) -> CallToolResult:
    """Act on a thread, passing progress to the client, and stopping the work if the client gives up."""
    cancel, reported = threading.Event(), [-1.0]

    def progress(done: float, message: str) -> None:
        if done > reported[0]:  # the protocol wants it to rise
            reported[0] = done
            with suppress(Exception):  # a client that has gone must not decide the outcome
                anyio.from_thread.run(ctx.report_progress, done * 100, 100, message)

    try:
        return await anyio.to_thread.run_sync(
            reply, lambda: act(Watch(progress, cancel)), abandon_on_cancel=True
        )
    finally:
        cancel.set()
