"""Gemini CLI."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from stayhand.hosts.event import Event, Kind, answers_in, arguments, kind_of, split_mcp_name, strings, text
from stayhand.hosts.host import Hooks, Host

_ATTACHED = "--- Content from referenced files ---"
KINDS: dict[str, Kind] = {
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


def read(payload: Mapping[str, object]) -> Event:
    event = Event(kind_of(payload, KINDS), text(payload, "session_id"), text(payload, "cwd"))
    if event.kind == "prompt":  # a file can forge the line that ends it, so all that follows is the file's
        event.prompt, _, event.relayed = text(payload, "prompt").partition(_ATTACHED)
    event.held = bool(payload.get("stop_hook_active"))
    if event.kind in ("before", "after"):
        event.tool = text(payload, "tool_name", required=True)
        event.args = arguments(payload.get("tool_input"))
        event.args.pop("wait_for_previous", None)  # the scheduler's, which no tool receives
        event.result = response = payload.get("tool_response")
        if isinstance(response, dict) and "llmContent" in response:
            event.result = _parts(response["llmContent"])
        if isinstance(response, dict) and response.get("error"):
            texts = strings([event.result, response["error"]])
            event.result, event.error = "\n".join(dict.fromkeys(map(_without_echo, texts))), "error"
        if isinstance(context := payload.get("mcp_context"), dict):
            event.server = text(context, "server_name", required=True)
            event.tool = text(context, "tool_name", required=True)
        elif event.tool.startswith("mcp__"):  # as earlier versions name it
            split_mcp_name(event, "mcp__", "__")
        else:
            split_mcp_name(event, "mcp_", "_")
        if event.is_result_of("ask_user"):
            event.prompt = answers_in(event.result)
    return event


def _parts(content: object) -> object:
    """The text of a list of Gemini's parts."""
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        return "\n".join(text(part, "text") for part in content)
    return content


def _without_echo(error: str) -> str:
    """An MCP tool's error repeats the call, as JSON, before the server's own words."""
    before, found, rest = error.partition("reported tool error for function call: ")
    if found and before.startswith("MCP tool '"):
        with suppress(ValueError, RecursionError):
            return rest[json.JSONDecoder().raw_decode(rest)[1] :].removeprefix(" with response: ")
    return error


def refuse(kind: Kind, reason: str) -> dict[str, object]:
    return {"decision": "deny", "reason": reason}


GEMINI = Host(
    name="gemini",
    title="Gemini CLI",
    last_step="Restart Gemini CLI, and trust the folder.",
    servers=".gemini/settings.json",
    passes_variables="env",
    hooks=Hooks(
        file=".gemini/settings.json",
        read=read,
        refuse=refuse,
        gates=("BeforeTool",),
        reports=("BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"),
        matchers={"BeforeTool": "*", "AfterTool": "*"},
        per_second=1000,
        strips_variables=True,
        switches=((".gemini/settings.json", "hooksConfig.enabled", False),),
    ),
    other_settings=(".gemini/.env",),
    credentials=(".gemini/oauth_creds.json",),
    program="gemini",
    shell_mark="GEMINI_CLI",
    tools={
        "shell": "run_shell_command",
        "read": "read_file read_many_files glob grep_search search_file_content list_directory"
        " get_internal_docs",
        "write": "write_file replace",
        "fetch": "web_fetch",
        "search": "google_web_search list_mcp_resources read_mcp_resource",
        "output": "invoke_agent codebase_investigator read_background_output",
        "bookkeeping": "write_todos ask_user activate_skill enter_plan_mode exit_plan_mode complete_task"
        " update_topic save_memory list_background_processes tracker_create_task tracker_update_task"
        " tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize",
    },
    blind_spots=frozenset({"failures", "powershell"}),
)
