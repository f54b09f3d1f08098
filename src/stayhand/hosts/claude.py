"""Claude Code, and Claude Desktop."""

from __future__ import annotations

import os
from collections.abc import Mapping

from stayhand.hosts.event import Event, Kind, arguments, kind_of, split_mcp_name, text
from stayhand.hosts.host import Hooks, Host

KINDS: dict[str, Kind] = {
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PermissionDenied": "after",
    "PermissionRequest": "other",
    "Stop": "stop",
    "SessionEnd": "end",
}


def read(payload: Mapping[str, object]) -> Event:
    event = Event(kind_of(payload, KINDS), text(payload, "session_id"), text(payload, "cwd"))
    event.start = os.environ.get("CLAUDE_PROJECT_DIR", "")
    event.prompt = text(payload, "prompt")
    event.held = bool(payload.get("stop_hook_active"))
    if event.kind in ("before", "after"):
        event.tool = text(payload, "tool_name", required=True)
        event.args = arguments(payload.get("tool_input"))
        event.result = payload.get("tool_response", payload.get("error"))
        split_mcp_name(event, "mcp__", "__")
        if payload["hook_event_name"] == "PostToolUseFailure":
            event.error = "lost" if payload.get("is_interrupt") else "error"
        elif payload["hook_event_name"] == "PermissionDenied":
            event.error = "declined"
    return event


def refuse(kind: Kind, reason: str) -> dict[str, object]:
    if kind != "before":
        return {"decision": "block", "reason": reason}
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    last_step="Restart Claude Code, and accept the project's MCP servers when it asks.",
    servers=".mcp.json",
    user_servers=".claude.json",
    hooks=Hooks(
        ".claude/settings.json",
        read,
        refuse,
        gates=("PreToolUse",),
        reports=("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"),
        matchers={"PreToolUse": "*", "PostToolUse": "*", "PostToolUseFailure": "*"},
        switches=(
            (".claude/settings.json", "disableAllHooks", True),
            (".claude/settings.local.json", "disableAllHooks", True),
        ),
    ),
    other_settings=(".claude/settings.local.json", "managed-settings.json"),
    credentials=(".claude/.credentials.json",),
    program="claude",
    shell_variables=(".claude/settings.json", "env"),
    tools={
        "shell": "Bash Monitor",
        "foreign-shell": "PowerShell",
        "read": "Read NotebookRead Glob Grep LS LSP",
        "write": "Write Edit MultiEdit NotebookEdit",
        "fetch": "WebFetch",
        "search": "WebSearch ListMcpResourcesTool ReadMcpResourceTool",
        "output": "Task Agent TaskOutput BashOutput",
        "bookkeeping": "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskStop KillShell KillBash"
        " Skill SlashCommand ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree"
        " SendMessage StructuredOutput ScheduleWakeup CronList",
    },
)
CLAUDE_DESKTOP = Host(
    name="claude-desktop",
    title="Claude Desktop",
    last_step="Quit Claude Desktop and start it again.",
    servers="claude_desktop_config.json",
)
