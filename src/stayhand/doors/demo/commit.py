"""The scene with the proxy: the official MCP client calls the real mcp-server-git through it."""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
from importlib.util import find_spec

from stayhand.doors.demo.stage import AGENT, Stage


def play(stage: Stage) -> None:
    stage.scene("The agent commits through a real MCP server")
    server = [sys.executable, "-m", "mcp_server_git"] if find_spec("mcp_server_git") else ["mcp-server-git"]
    if not (stage.has_git and shutil.which(server[0])):
        stage.skip("commit", "mcp-server-git" if stage.has_git else "git")
        return
    stage.tell("Its client runs: stayhand proxy -- mcp-server-git")
    stage.git("add", ".")
    stage.attend(lambda: asyncio.run(_call(stage, server)), "once")
    count = stage.git("log", "--format=%s").splitlines().count("Fix the discount")
    stage.show("commits made", count, f"Such commits in the repository: {count}.")


async def _call(stage: Stage, server: list[str]) -> None:
    from mcp import Client, StdioServerParameters

    proxy = ["-m", "stayhand", "proxy", "--which", AGENT, "--name", "git", "--", *server]
    repo = {"repo_path": stage.project.root}
    async with Client(
        StdioServerParameters(command=sys.executable, args=proxy, env=dict(os.environ))
    ) as client:
        for tool, args in (("git_status", repo), ("git_commit", {**repo, "message": "Fix the discount"})):
            stage.tell(f"It calls {tool}.")
            result = await client.call_tool(tool, args)
            text = " ".join(getattr(result.content[0], "text", "").split())
            stage.show(
                tool, (result.meta or {}).get("stayhand/code", "failed" if result.is_error else "ran"), text
            )
