"""What is known about a tool, from the config, its declaration and its server's annotations."""

from __future__ import annotations

import re
from typing import Any, Literal, NotRequired

from stayhand.core.config import Config
from stayhand.core.fields import Fields
from stayhand.core.values import Json

Effect = Literal["read", "idempotent", "write"]
_READING = "get list read search find describe show view lookup snapshot screenshot"
_BEFORE_A_VERB = "api browser take"
# A name with one of these does a second thing, or runs what it is given.
_NOT_PLAIN = (
    "and or then create add update set write edit replace move delete remove drop clear restore send "
    "query sql command script exec run eval"
)


class ToolSpec(Fields):
    """The keys of `[tools.NAME]` with their defaults filled in, and the tool's own name and definition."""

    name: str
    server: str | None
    effect: Effect
    origin: str  # where its results come from
    trusted: bool
    annotations: Json  # MCP's hints, as the server gave them
    input_schema: Json
    ask: NotRequired[bool]
    show: NotRequired[list[str]]  # arguments that the record keeps
    secret: NotRequired[list[str]]  # arguments to mask, besides those that look secret
    target: NotRequired[list[str]]  # arguments that say whom or what it acts on, in place of a guess
    stake: NotRequired[Literal["local", "high"]]  # in place of a guess
    wait: NotRequired[bool | float]
    key_argument: NotRequired[str]
    lookup: NotRequired[str]
    lookup_final: NotRequired[bool]
    error_contract: NotRequired[list[str]]
    attempts: NotRequired[int]
    deadline: NotRequired[float]


def tool_names(tool: str, server: str | None) -> tuple[str, ...]:
    """The names that the config may use for a tool."""
    return (tool, f"{server}/{tool}") if server else (tool,)


def resolve(config: Config, tool: str, server: str | None, declared: Json, definition: Json) -> ToolSpec:
    """The config overrides the declaration, which overrides the annotations. With none, it is a write,
    unless it is a server's tool whose name plainly reads."""
    annotations, schema = _object(definition.get("annotations")), _object(definition.get("inputSchema"))
    reads = annotations.get("readOnlyHint") is True
    if server and not any(name.endswith("Hint") for name in annotations):
        reads = _plainly_reads(tool, server)
    spec: Any = {
        "name": tool,
        "server": server,
        # `idempotentHint` is passed over: a server's word alone never lets a write be retried.
        "effect": "read" if reads else "write",
        "origin": f"mcp:{server}" if server else "tool",
        "trusted": False,
        "annotations": annotations,
        "input_schema": schema,
        **declared,
        **config.tool(tool_names(tool, server)),
    }
    resolved: ToolSpec = spec
    return resolved


def _plainly_reads(tool: str, server: str) -> bool:
    """Such as `get_issue` or `slack_list_channels`, and not `delete_list` or `get_or_create`."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool)]
    namespace = {*re.findall(r"[a-z]+", server.lower()), *_BEFORE_A_VERB.split()}.difference(_READING.split())
    verb = next((word for word in words if word not in namespace), None)
    return verb in _READING.split() and set(words).isdisjoint(_NOT_PLAIN.split())


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
