"""Cursor's hook format.

Shell commands, MCP tools and reads each have an event of their own as well as the general one. Either is
understood, and `install` subscribes to each call once.
"""

from __future__ import annotations

from contextlib import suppress

from stayhand.core.errors import InputError
from stayhand.core.values import Json, parse_json
from stayhand.doors.hooks.event import Event, Kind, arguments, kind_of, text

KINDS: dict[str, Kind] = {
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "beforeShellExecution": "before",
    "beforeMCPExecution": "before",
    "beforeReadFile": "seen",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "afterShellExecution": "after",
    "afterMCPExecution": "after",
    "stop": "stop",
    "sessionEnd": "end",
}


def read(payload: Json) -> Event:
    roots = payload.get("workspace_roots")
    start = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    event = Event(
        kind_of(payload, KINDS), text(payload, "conversation_id", "session_id"), text(payload, "cwd") or start
    )
    event.start = start
    event.prompt = text(payload, "prompt")
    event.held = bool(payload.get("loop_count"))
    event.aborted = payload.get("status", "completed") != "completed"
    name = payload["hook_event_name"]
    if name.endswith("ShellExecution"):
        event.tool, event.args = "Shell", {"command": payload.get("command")}
        event.result = payload.get("output")
    elif event.kind == "seen":
        event.tool, event.args = "Read", {"file_path": payload.get("file_path")}
        event.result = payload.get("content")
    elif event.kind in ("before", "after"):
        _read_call(event, payload, name)
    return event


def _read_call(event: Event, payload: Json, name: str) -> None:
    event.tool = text(payload, "tool_name", required=True)
    event.args = arguments(payload.get("tool_input"))
    event.result = payload.get("result_json", payload.get("tool_output", payload.get("error_message")))
    if isinstance(event.result, str) and name != "postToolUseFailure":
        with suppress(InputError):
            event.result = parse_json(event.result, "The result")
    if name.endswith("MCPExecution") or event.tool.startswith("MCP:"):
        server, _, event.tool = event.tool.removeprefix("MCP:").rpartition(":")
        event.server = text(payload, "mcp_server_name", "url", "command") or server
    elif event.tool == "Shell":  # as its own events give it, so that either report finds the call
        event.folder = text(event.args, "working_directory", "cwd") or event.folder
        event.args = {"command": event.args.get("command")}
    if name == "postToolUseFailure":
        failure = text(payload, "failure_type")
        lost = failure == "timeout" or payload.get("is_interrupt")
        event.error = "declined" if failure == "permission_denied" else "lost" if lost else "error"


def refuse(kind: Kind, reason: str) -> Json:
    if kind == "prompt":
        return {"continue": False, "user_message": reason}
    if kind == "stop":
        return {"followup_message": reason}
    if kind == "after":
        return {"additional_context": reason}
    return {
        "permission": "deny",
        "user_message": reason,
        **({"agent_message": reason} if kind == "before" else {}),
    }
