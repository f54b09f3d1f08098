"""One hook event, in the same terms whichever host sent it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from stayhand.core.errors import InputError
from stayhand.core.values import Json, parse_json

# "seen" is a call that comes with its result.
Kind = Literal["prompt", "before", "seen", "after", "stop", "end", "other"]
_CHECK_HOST = "Check the host that the hook's command names."


class Event:
    def __init__(self, kind: Kind, session: str, folder: str) -> None:
        self.kind = kind
        self.session = session
        self.folder = folder  # where the agent works now
        self.start = ""  # where the host was started, if it says
        self.prompt = ""
        self.tool = ""
        self.server: str | None = None  # for an MCP tool, the host's name for its server; "" if it gives none
        self.args: Json = {}
        self.result: Any = None
        self.error: Literal["", "error", "lost", "declined"] = ""
        self.held = False  # at a stop: a hook held the last one back
        self.aborted = False  # at a stop: the person or a failure ended the turn


def text(payload: Mapping[str, object], *names: str, required: bool = False) -> str:
    """The first of these fields that holds text."""
    for name in names:
        if isinstance(value := payload.get(name), str) and value:
            return value
    if required:
        raise InputError("BAD_INPUT", f"The hook's input lacks `{names[0]}`. {_CHECK_HOST}")
    return ""


def arguments(value: object) -> dict[str, object]:
    """A tool's input, which some hosts send as JSON in a string, or as the bare text of a patch."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_json(value, "The tool's input")
    elif isinstance(value, str):
        value = {"input": value} if value else {}
    if not isinstance(value, dict | None):
        raise InputError("BAD_INPUT", f"The hook's `tool_input` must be an object. {_CHECK_HOST}")
    return value or {}


def kind_of(payload: Mapping[str, object], kinds: dict[str, Kind]) -> Kind:
    """An unknown event is passed over, unless it carries a call: that may be another host's format."""
    name = text(payload, "hook_event_name", required=True)
    if name not in kinds and ("tool_input" in payload or "command" in payload):
        raise InputError("BAD_INPUT", f"This host has no such tool event. {_CHECK_HOST}")
    return kinds.get(name, "other")


def split_mcp_name(event: Event, prefix: str, separator: str) -> None:
    """Take a name such as `mcp__mail__send` apart."""
    server, found, tool = event.tool.removeprefix(prefix).partition(separator)
    if event.tool.startswith(prefix) and found and server and tool:
        event.server, event.tool = server, tool
