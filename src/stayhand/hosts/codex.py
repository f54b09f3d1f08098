"""Codex. Its hooks follow Claude Code's format, with no event for a call that failed."""

from __future__ import annotations

from collections.abc import Mapping

from stayhand.hosts import claude
from stayhand.hosts.event import Event
from stayhand.hosts.host import Hooks, Host


def read(payload: Mapping[str, object]) -> Event:
    event = claude.read(payload)
    event.start = ""  # Claude Code's variable is here only if Codex was started from its shell
    return event


CODEX = Host(
    name="codex",
    title="Codex",
    last_step="Restart Codex, trust the project, and trust the hooks under /hooks: until then it skips them.",
    servers=".codex/config.toml",
    servers_key="mcp_servers",
    strips_servers=True,
    hooks=Hooks(
        ".codex/hooks.json",
        read,
        claude.refuse,
        gates=("PreToolUse",),
        reports=("UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"),
        matchers={"PreToolUse": "*", "PostToolUse": "*"},
        switches=(
            (".codex/config.toml", "features.hooks", False),
            (".codex/config.toml", "features.codex_hooks", False),
        ),
    ),
    credentials=(".codex/auth.json",),
    program="codex",
    shell_variables=(".codex/config.toml", "shell_environment_policy", "set"),
    tools={
        "shell": "Bash shell shell_command local_shell exec_command",
        "keys": "write_stdin",
        "read": "read_file list_dir grep_files view_image",
        "patch": "apply_patch",
        "search": "web_search list_mcp_resources list_mcp_resource_templates read_mcp_resource",
        "output": "wait_agent",
        "bookkeeping": "update_plan tool_search request_user_input spawn_agent send_input send_message"
        " resume_agent close_agent list_agents",
    },
)
