"""Claude Code, and Claude Desktop."""

from __future__ import annotations

import os
from collections.abc import Mapping

from stayhand.hosts.event import (
    Ending,
    Event,
    Kind,
    answers_in,
    arguments,
    kind_of,
    part,
    split_mcp_name,
    text,
)
from stayhand.hosts.host import Hooks, Host

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PreSkillShellCommand": "seen",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PermissionDenied": "after",
    "PermissionRequest": "other",
    "Stop": "stop",
    "SessionEnd": "end",
}
_GATES = {"before": "PreToolUse", "seen": "PreSkillShellCommand"}
# Copilot's words for how a call ended. Any other is an error.
_ENDINGS: dict[str, Ending] = {"success": "", "rejected": "declined", "denied": "declined", "timeout": "lost"}


def read(payload: Mapping[str, object]) -> Event:
    event = read_format(payload)
    event.start = os.environ.get("CLAUDE_PROJECT_DIR", "")
    if event.is_result_of("AskUserQuestion"):
        event.prompt = answers_in(event.result)
    return event


def read_format(payload: Mapping[str, object]) -> Event:
    """What the hosts that follow this format have in common."""
    event = Event(kind_of(payload, KINDS), text(payload, "session_id"), text(payload, "cwd"))
    event.subagent = bool(payload.get("agent_id"))
    event.held = bool(payload.get("stop_hook_active"))
    if event.kind == "start" and payload.get("source") == "compact":  # the same process goes on
        event.kind = "other"
    elif event.kind == "prompt":
        if event.subagent or (payload.get("source") or "user") not in ("user", "sdk"):
            event.relayed = text(payload, "prompt")
        else:
            event.prompt = text(payload, "prompt")
        event.unseen = bool(payload.get("attachments")) or _mentions_content(event)
    elif event.kind in ("before", "seen", "after"):
        _read_call(event, payload)
    return event


def _mentions_content(event: Event) -> bool:
    """For `@FILE` or `@SERVER:URI` the host hands the model the content, and no hook sees it."""
    words = (
        word[1:].partition("#")[0].strip("\"',.;:!?)") for word in event.prompt.split() if word[0] == "@"
    )
    paths = (word for word in words if word)
    return any(
        "://" in path or os.path.exists(os.path.join(event.folder, os.path.expanduser(path)))
        for path in paths
    )


def _read_call(event: Event, payload: Mapping[str, object]) -> None:
    event.call_id = text(payload, "tool_use_id")
    event.tool = text(payload, "tool_name", required=True)
    event.args = arguments(payload.get("tool_input"))
    event.result = payload.get("tool_response", payload.get("error"))
    event.unseen = event.kind == "seen"
    event.scope = text(part(payload, "mcp_server"), "source")
    split_mcp_name(event, "mcp__", "__")
    if result := part(payload, "tool_result"):
        event.result = result.get("text_result_for_llm", result.get("textResultForLlm"))
        event.error = _ENDINGS.get(text(result, "result_type", "resultType") or "success", "error")
    if payload["hook_event_name"] == "PostToolUseFailure":
        event.error = "lost" if payload.get("is_interrupt") else "error"
    elif payload["hook_event_name"] == "PermissionDenied":
        event.error = "declined"


def refuse(kind: Kind, reason: str) -> dict[str, object]:
    """Never "ask", which Codex takes for a failed hook, and then runs the call."""
    if kind not in _GATES:
        return {"decision": "block", "reason": reason}
    denial = {"hookEventName": _GATES[kind], "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    last_step="Restart Claude Code, and accept the project's MCP servers when it asks.",
    servers=".mcp.json",
    user_servers=".claude.json",
    hooks=Hooks(
        file=".claude/settings.json",
        read=read,
        refuse=refuse,
        gates=("PreToolUse", "PreSkillShellCommand"),
        reports=(
            *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionDenied"),
            *("Stop", "SessionEnd"),
        ),
        recent=("PreSkillShellCommand", "SessionStart", "PermissionDenied"),
        matchers={"PreToolUse": "*", "PostToolUse": "*", "PostToolUseFailure": "*"},
        on_failure={"onFailure": "block"},
        shared=True,
        switches=(
            (".claude/settings.json", "disableAllHooks", True),
            (".claude/settings.local.json", "disableAllHooks", True),
        ),
    ),
    other_settings=("managed-settings.json",),
    credentials=(".claude/.credentials.json",),
    program="claude",
    shell_variables=(".claude/settings.json", "env"),
    tools={
        "shell": "Bash Monitor",
        "foreign-shell": "PowerShell",
        "read": "Read NotebookRead Glob Grep LS LSP",
        "write": "Write Edit MultiEdit NotebookEdit",
        "fetch": "WebFetch",
        "search": "WebSearch ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool ReadNotifications",
        "output": "Task Agent TaskOutput BashOutput Workflow",
        "bookkeeping": "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskStop KillShell KillBash"
        " Skill SlashCommand ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree"
        " SendMessage StructuredOutput ScheduleWakeup CronCreate CronDelete CronList ListAgents SendUserMessage"
        " SendUserFile SubagentHandback PushNotification ReportFindings SetGoal EndConversation propose_skills"
        " WaitForMcpServers RefreshMcpTools OfferChromeSetup ShowOnboardingRolePicker",
        "outward": "Artifact ClaudeDesign Projects RemoteTrigger SendFeedback ShareOnboardingGuide",
    },
)
CLAUDE_DESKTOP = Host(
    name="claude-desktop",
    title="Claude Desktop",
    last_step="Quit Claude Desktop and start it again.",
    servers="claude_desktop_config.json",
)
