"""Where each client keeps its settings, and how Stayhand's entries in them are recognised."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

OWN_SERVER = "stayhand"


class Client(NamedTuple):
    name: str
    title: str
    servers: str  # the file that lists its MCP servers, from the project's root
    hooks: str = ""  # and the one that lists its hooks
    gates: tuple[str, ...] = ()  # the events that can stop a call
    reports: tuple[str, ...] = ()  # the others that Stayhand needs
    servers_key: str = "mcpServers"
    user_servers: str = ""  # the user's own list, from their home, where it has another name
    last_step: str = ""


CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude",
            "Claude Code",
            ".mcp.json",
            ".claude/settings.json",
            ("PreToolUse",),
            ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"),
            user_servers=".claude.json",
            last_step="Restart Claude Code, and accept the project's MCP servers when it asks.",
        ),
        Client(
            "codex",
            "Codex",
            ".codex/config.toml",
            ".codex/hooks.json",
            ("PreToolUse",),
            ("UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"),
            servers_key="mcp_servers",
            last_step="Restart Codex, trust the project, and trust the hooks under /hooks: until then it skips them.",
        ),
        Client(
            "cursor",
            "Cursor",
            ".cursor/mcp.json",
            ".cursor/hooks.json",
            ("preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"),
            (
                *("beforeSubmitPrompt", "postToolUse", "postToolUseFailure"),
                *("afterShellExecution", "afterMCPExecution", "stop", "sessionEnd"),
            ),
            last_step="Trust the workspace in Cursor, and switch on the `stayhand` MCP server in its settings.",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            ".gemini/settings.json",
            ".gemini/settings.json",
            ("BeforeTool",),
            ("BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"),
            last_step="Restart Gemini CLI, and trust the folder.",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            "claude_desktop_config.json",
            last_step="Quit Claude Desktop and start it again.",
        ),
    )
}


def servers_path(client: Client, root: str) -> str:
    """A client with no hooks is a desktop program, which has one list for all projects."""
    if client.hooks:
        return os.path.join(root, client.servers)
    from platformdirs import user_config_dir

    return os.path.join(user_config_dir("Claude", appauthor=False, roaming=True), client.servers)


def command_words(entry: dict[str, object]) -> list[str]:
    """The command line of an MCP server's entry. It is empty for one that is reached by URL."""
    command, args = entry.get("command"), entry.get("args", [])
    return [command, *map(str, args)] if isinstance(command, str) and isinstance(args, list) else []


def own_arguments(words: Sequence[str]) -> list[str]:
    """What follows Stayhand's name in a command line that runs it, directly or through a launcher."""
    for place, word in enumerate(words[:8]):
        named = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe") == "stayhand"
        if named and words[place + 1 : place + 2] in (["hook"], ["mcp"], ["proxy"]):
            return list(words[place + 1 :])
    return []


def program(*, absolute: bool) -> list[str]:
    """How a client should start Stayhand: by name only where that will not depend on an active virtualenv."""
    import shutil
    import sysconfig

    script = shutil.which("stayhand", path=sysconfig.get_path("scripts"))
    found = shutil.which("stayhand")
    if script is None:
        return [sys.executable, "-P", "-m", "stayhand"]  # -P: never a `stayhand.py` in the project
    in_virtualenv = sys.prefix != sys.base_prefix and found == script
    portable = found is not None and os.path.samefile(found, script) and not in_virtualenv
    return ["stayhand" if portable and not absolute else script]
