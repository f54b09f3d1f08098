"""Claude Code's hook format."""

from __future__ import annotations

import os

from stayhand.core.values import Json
from stayhand.doors.hooks.event import Event, Kind, arguments, kind_of, split_mcp_name, text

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


def read(payload: Json) -> Event:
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


def refuse(kind: Kind, reason: str) -> Json:
    if kind != "before":
        return {"decision": "block", "reason": reason}
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}
