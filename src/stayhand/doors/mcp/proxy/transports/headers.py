"""The HTTP headers of a message: the person's own, and those that stateless MCP mirrors from the body."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterable, Iterator

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.wire import Message

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")
_NAMED_BY = {
    wire.CALL: "name",
    "prompts/get": "name",
    "resources/read": "uri",
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}


def from_options(options: Iterable[str]) -> dict[str, str]:
    """Read `Name: value` options, filling `${VARIABLE}` from the environment. No error quotes a value."""
    headers = {}
    for option in options:
        name, colon, template = (part.strip() for part in option.partition(":"))
        if not colon or not _TOKEN.fullmatch(name):
            raise InputError("BAD_INPUT", "Write a header as 'Authorization: Bearer ${TOKEN}'.")
        value = _VARIABLE.sub(_variable, template).strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError("BAD_INPUT", f"The header {name} must be printable ASCII, on one line.")
        headers[name.lower()] = value
    return headers


def _variable(found: re.Match[str]) -> str:
    name = found[1] or found[2]
    if not (value := os.environ.get(name, "").strip()):
        raise InputError("BAD_INPUT", f"A header needs the environment variable {name}. Set it.")
    return value


def mirrored(message: Message, schema: Json) -> dict[str, str]:
    method, params = message.get("method", ""), wire.part(message, "params")
    headers = {"mcp-protocol-version": str(wire.meta(message)[wire.VERSION_KEY]), "mcp-method": method}
    if isinstance(name := params.get(_NAMED_BY.get(method, "")), str):
        headers["mcp-name"] = name
    headers.update(_parameters(schema, wire.part(params, "arguments")))
    return {name: safe(value) for name, value in headers.items()}


def _parameters(schema: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    for key, value in arguments.items():
        described = wire.part(schema.get("properties"), key)
        token = described.get("x-mcp-header")
        if isinstance(value, dict):
            yield from _parameters(described, value)
        elif isinstance(token, str) and _TOKEN.fullmatch(token) and isinstance(value, str | int | float):
            yield f"mcp-param-{token.lower()}", str(value).lower() if isinstance(value, bool) else str(value)


def safe(value: str) -> str:
    """A value as it is, or in MCP's base64 wrapping where a header could not carry it."""
    wrapped = value.startswith("=?base64?") and value.endswith("?=")
    if value.isascii() and value.isprintable() and value == value.strip() and not wrapped:
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
