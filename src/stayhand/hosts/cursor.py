"""Cursor.

Shell commands, MCP tools and reads each have an event of their own as well as the general one. Either is
understood, and `install` subscribes to each call once.
"""

from __future__ import annotations

from collections.abc import Mapping

from stayhand.hosts.event import Event, Kind, answers_in, arguments, kind_of, parsed, text
from stayhand.hosts.host import Hooks, Host

# Shell commands, reads and MCP tools have events of their own, which say more.
_OTHER_TOOLS = "^(?!Shell$|Read$|MCP:)"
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


def read(payload: Mapping[str, object]) -> Event:
    roots = payload.get("workspace_roots")
    start = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    if start[:1] + start[2:3] == "/:":  # on Windows it is a URI's path: /c:/Users
        start = start[1:]
    event = Event(
        kind_of(payload, KINDS), text(payload, "conversation_id", "session_id"), text(payload, "cwd") or start
    )
    event.start = start
    if event.kind == "prompt":
        event.prompt = text(payload, "prompt")
        attached = payload.get("attachments")
        event.unseen = isinstance(attached, list) and any(
            not isinstance(each, dict) or each.get("type") != "rule" for each in attached
        )
    event.held = bool(payload.get("loop_count"))
    event.aborted = payload.get("status", "completed") != "completed"
    name = text(payload, "hook_event_name")
    if name.endswith("ShellExecution"):
        event.tool, event.args = "Shell", {"command": payload.get("command")}
        event.result = payload.get("output")
    elif event.kind == "seen":
        event.tool, event.args = "Read", {"file_path": payload.get("file_path")}
        event.result = payload.get("content")
    elif event.kind in ("before", "after"):
        _read_call(event, payload, name)
    return event


def _read_call(event: Event, payload: Mapping[str, object], name: str) -> None:
    event.tool = text(payload, "tool_name", required=True)
    event.args = arguments(payload.get("tool_input"))
    event.result = payload.get("result_json", payload.get("tool_output", payload.get("error_message")))
    if name != "postToolUseFailure":
        event.result = parsed(event.result)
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
    elif isinstance(result := event.result, dict) and "content" not in result:
        if result.get("rejected") is True or result.get("permissionDenied") is True:
            event.error = "declined"
        elif result.get("exitCode") or (event.server is not None and result.keys() == {"error"}):
            event.error = "error"
    if event.is_result_of("AskQuestion"):
        event.prompt = answers_in(event.result)


def refuse(kind: Kind, reason: str) -> dict[str, object]:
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


CURSOR = Host(
    name="cursor",
    title="Cursor",
    last_step="Trust the workspace in Cursor, and switch on the `stayhand` MCP server in its settings.",
    servers=".cursor/mcp.json",
    hooks=Hooks(
        file=".cursor/hooks.json",
        read=read,
        refuse=refuse,
        gates=("preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"),
        reports=(
            *("beforeSubmitPrompt", "postToolUse", "postToolUseFailure"),
            *("afterShellExecution", "afterMCPExecution", "stop", "sessionEnd"),
        ),
        matchers={"preToolUse": _OTHER_TOOLS, "postToolUse": _OTHER_TOOLS},
        grouped=False,
        handler={},
        on_failure={"failClosed": True},
        needs_answer=True,
        known_by="cursor_version",
    ),
    program="cursor-agent",
    shell_mark="CURSOR_AGENT",
    tools={
        "shell": "Shell",
        "keys": "WriteShellStdin",
        "read": "Read Glob Grep List SemanticSearch ReadLints",
        "write": "Write StrReplace EditNotebook",
        "patch": "ApplyPatch",
        "delete": "Delete",
        "fetch": "Fetch",
        "search": "WebSearch ListMcpResources FetchMcpResource",
        "output": "Task AwaitShell",
        "bookkeeping": "TodoWrite AskQuestion SwitchMode CreatePlan",
        "outward": "ComputerUse",
    },
    unshown="Fetch Read Grep List ReadLints ListMcpResources FetchMcpResource ComputerUse",
    blind_spots=frozenset({"failures", "powershell"}),
)
