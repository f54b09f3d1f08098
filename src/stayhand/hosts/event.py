"""One hook event, in the same terms whichever host sent it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from stayhand.core.errors import InputError
from stayhand.core.values import Json, parse_json

# "seen" is a call that gets no "after": it comes with its result, or its result is never shown.
Kind = Literal["start", "prompt", "before", "seen", "after", "stop", "end", "other"]
Ending = Literal["", "error", "lost", "declined"]
_BINARY = ("base64", "data", "blob")
_CHECK_HOST = "Check the host that the hook's command names."


class Event:
    def __init__(self, kind: Kind, session: str, folder: str) -> None:
        self.kind = kind
        self.session = session
        self.folder = folder  # where the agent works now
        self.start = ""  # where the host was started, if it says
        self.subagent = False
        self.prompt = ""  # only what the person typed or answered
        self.relayed = ""  # what else came as a prompt, or joined to one
        self.unseen = False  # the model reads something of which the event lacks the content
        self.call_id = ""
        self.tool = ""
        self.server: str | None = None  # for an MCP tool, the host's name for its server; "" if it gives none
        self.joined = ""  # the two as one name, where the host leaves it open how to part them
        self.scope = ""  # where the server was configured, if the host says
        self.args: Json = {}
        self.result: Any = None
        self.error: Ending = ""
        self.held = False  # at a stop: a hook held the last one back
        self.aborted = False  # at a stop: the person or a failure ended the turn

    def is_result_of(self, *tools: str) -> bool:
        """Whether one of these built-in tools has succeeded."""
        return self.kind == "after" and self.server is None and not self.error and self.tool in tools


def part(payload: Mapping[str, object], name: str) -> Mapping[str, object]:
    return value if isinstance(value := payload.get(name), dict) else {}


def parsed(value: object) -> object:
    """What a host may have sent as JSON in a string."""
    try:
        return parse_json(value, "The result") if isinstance(value, str) else value
    except InputError:
        return value


def strings(value: object) -> Iterator[str]:
    """Every text in a value, in order, but for keys and an image's data."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            image = "base64" in value or "mimeType" in value or "media_type" in value
            waiting += [item for key, item in reversed(value.items()) if not (image and key in _BINARY)]


def answers_in(result: object) -> str:
    """What the person answered to a tool that asks. The questions, and the options not chosen, are the model's."""
    if not isinstance(result := parsed(result), dict):
        return ""
    notes = [each.get("notes") for each in part(result, "annotations").values() if isinstance(each, dict)]
    return "\n".join(strings([result.get("answers"), result.get("response"), notes]))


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
        event.joined = f"{server}_{tool}" if separator == "_" else ""
        event.server, event.tool = server, tool
