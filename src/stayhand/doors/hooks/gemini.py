"""Gemini CLI's hook format."""

from __future__ import annotations

from stayhand.core.values import Json
from stayhand.doors.hooks.event import Event, Kind, arguments, kind_of, split_mcp_name, text

KINDS: dict[str, Kind] = {
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


def read(payload: Json) -> Event:
    event = Event(kind_of(payload, KINDS), text(payload, "session_id"), text(payload, "cwd"))
    event.prompt = text(payload, "prompt")
    event.held = bool(payload.get("stop_hook_active"))
    if event.kind in ("before", "after"):
        event.tool = text(payload, "tool_name", required=True)
        event.args = arguments(payload.get("tool_input"))
        event.args.pop("wait_for_previous", None)  # the scheduler's, which no tool receives
        event.result = response = payload.get("tool_response")
        if isinstance(response, dict) and "llmContent" in response:
            event.result = _parts(response["llmContent"])
        if isinstance(response, dict) and response.get("error"):
            event.result, event.error = [event.result, response["error"]], "error"
        if isinstance(context := payload.get("mcp_context"), dict):
            event.server = text(context, "server_name", required=True)
            event.tool = text(context, "tool_name", required=True)
        elif event.tool.startswith("mcp__"):  # as earlier versions name it
            split_mcp_name(event, "mcp__", "__")
        else:
            split_mcp_name(event, "mcp_", "_")
    return event


def _parts(content: object) -> object:
    """The text of a list of Gemini's parts."""
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        return "\n".join(text(part, "text") for part in content)
    return content


def refuse(kind: Kind, reason: str) -> Json:
    return {"decision": "deny", "reason": reason}
