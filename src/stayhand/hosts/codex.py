"""Codex. Its hooks follow Claude Code's format, with no event for a call that failed."""

from __future__ import annotations

from collections.abc import Mapping

from stayhand.hosts import claude
from stayhand.hosts.event import Event, answers_in
from stayhand.hosts.host import Hooks, Host


def read(payload: Mapping[str, object]) -> Event:
    event = claude.read_format(payload)
    if event.is_result_of("request_user_input"):
        event.prompt = answers_in(event.result)
    return event


def _in_each_namespace(tools: str) -> str:
    """A hook gets a tool's namespace and name joined with nothing."""
    return " ".join(
        space + tool for space in ("", "collaboration", "multi_agent_v1") for tool in tools.split()
    )


CODEX = Host(
    name="codex",
    title="Codex",
    last_step="Restart Codex, trust the project, and trust the hooks under /hooks: until then it skips them.",
    servers=".codex/config.toml",
    servers_key="mcp_servers",
    passes_variables="env_vars",
    hooks=Hooks(
        file=".codex/hooks.json",
        read=read,
        refuse=claude.refuse,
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
        "search": "web_search webrun list_mcp_resources list_mcp_resource_templates read_mcp_resource",
        "output": _in_each_namespace("wait_agent"),
        "bookkeeping": "update_plan tool_search request_user_input get_goal create_goal update_goal clocksleep "
        + _in_each_namespace(
            "spawn_agent send_input send_message followup_task resume_agent close_agent list_agents"
        ),
    },
    blind_spots=frozenset({"search", "folder", "keys", "failures", "powershell"}),
)
