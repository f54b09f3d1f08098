"""GitHub Copilot, in its CLI and in VS Code. With events named as Claude Code's, it follows that format."""

from __future__ import annotations

from collections.abc import Mapping

from stayhand.hosts import claude
from stayhand.hosts.event import Event, Kind, answers_in, part, split_mcp_name, text
from stayhand.hosts.host import Hooks, Host

# Its own format, for events named in camelCase, does not name the event. The first of these fields tells it.
_EVENTS = {
    "toolResult": "PostToolUse",
    "toolName": "PreToolUse",
    "prompt": "UserPromptSubmit",
    "stopReason": "Stop",
    "reason": "SessionEnd",
}
_FIELDS = {
    "sessionId": "session_id",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
}


def read(payload: Mapping[str, object]) -> Event:
    if "sessionId" in payload:
        name = next((name for field, name in _EVENTS.items() if field in payload), "Other")
        if name == "PreToolUse" and "error" in payload:
            name = "PostToolUseFailure"
        payload = {"hook_event_name": name} | {_FIELDS.get(key, key): value for key, value in payload.items()}
    event = claude.read_format(payload)
    if event.server is None and "-" in event.tool:  # the CLI's name for an MCP tool
        event.joined = event.tool
        event.server, _, event.tool = event.tool.rpartition("-")
    elif event.server is None:  # VS Code's
        split_mcp_name(event, "mcp_", "_")
    if event.is_result_of("ask_user", "AskUserQuestion"):
        event.prompt = text(part(payload, "tool_result"), "text_result_for_llm", "textResultForLlm")
    elif event.is_result_of("vscode_askQuestions"):
        event.prompt = answers_in(event.result)
    return event


def refuse(kind: Kind, reason: str) -> dict[str, object]:
    """The CLI reads the top level, and VS Code reads `hookSpecificOutput`."""
    if kind == "after":
        return {"additionalContext": reason}
    if kind == "stop":
        block = {"decision": "block", "reason": reason}
        return {**block, "hookSpecificOutput": {"hookEventName": "Stop", **block}}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason} if kind == "before" else {}
    return claude.refuse(kind, reason) | denial


COPILOT = Host(
    name="copilot",
    title="GitHub Copilot",
    last_step="Restart Copilot, and trust the folder.",
    servers=".github/mcp.json",
    other_servers=(".mcp.json", ".vscode/mcp.json"),
    user_servers=".copilot/mcp-config.json",
    passes_variables="env",
    hooks=Hooks(
        file=".github/hooks/stayhand.json",
        read=read,
        refuse=refuse,
        gates=("PreToolUse",),
        reports=("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"),
        grouped=False,
        default_seconds=30,
        switches=tuple(
            (file, "disableAllHooks", True)
            for file in (
                *(".github/hooks/stayhand.json", ".github/copilot/settings.json"),
                *(".github/copilot/settings.local.json", ".copilot/settings.json"),
                *(".claude/settings.json", ".claude/settings.local.json"),
            )
        ),
        known_by="timestamp",
    ),
    other_settings=(".copilot/hooks", ".copilot/config.json"),
    program="copilot",
    shell_mark="COPILOT_CLI",
    tools={
        "shell": "bash run_in_terminal",
        "foreign-shell": "powershell",
        "keys": "write_bash write_powershell send_to_terminal",
        "read": "view grep rg glob read_file list_dir file_search grep_search semantic_search view_image"
        " get_errors get_changed_files read_project_structure search_workspace_symbols test_search",
        "write": "create edit str_replace_editor create_file create_directory insert_edit_into_file"
        " replace_string_in_file multi_replace_string_in_file edit_notebook_file",
        "patch": "apply_patch",
        "fetch": "web_fetch fetch_webpage open_browser_page",
        "search": "web_search github_repo read_page",
        "output": "task read_agent read_bash read_powershell runSubagent search_subagent execution_subagent"
        " get_terminal_output get_task_output runTests",
        "bookkeeping": "ask_user update_todo task_complete exit_plan_mode write_agent list_agents skill"
        " manage_todo_list vscode_askQuestions tool_search memory",
        "outward": "install_extension click_element type_in_page",
    },
    blind_spots=frozenset({"failures", "powershell"}),
)
