"""Proposing an effect for each tool of a server, and writing the confirmed ones to the config."""

from __future__ import annotations

import glob
import os
import re
import tomllib
from collections.abc import Mapping

import tomlkit
from tomlkit.items import InlineTable

from stayhand import __version__
from stayhand.core import config
from stayhand.core.errors import ConfigError
from stayhand.core.rewrite import rewrite
from stayhand.core.text import read_text
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.catalog import definitions_in, list_pages
from stayhand.doors.mcp.proxy.upstream import Transport, Upstream
from stayhand.doors.mcp.proxy.wire import Message

_CLIENT = {"name": "stayhand", "version": __version__}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
_START_SECONDS = 120  # npx and uvx may have to download the server first
_READING = frozenset(
    "get list read search find show describe view count status log diff stat info tree inspect lookup".split()  # noqa: SIM905
)
_ACTING = frozenset(
    """
    add and append apply approve archive assign book buy cancel change clear close commit copy create delete
    deploy destroy disable download drop edit empty enable erase exec execute flush import insert install kill
    make mark merge modify move new or patch pay post publish purge push put query record remove rename replace
    reply reset restart restore revoke run save send set share start stop store submit sync then toggle transfer
    update upload upsert wipe write
    """.split()  # noqa: SIM905
)


def list_tools(transport: Transport) -> list[Json]:
    """Connect as a client of whichever generation the server speaks, and fetch its definitions."""

    def decline(message: Message, line: bytes) -> None:
        if wire.is_id(message.get("id")):
            pong: Message = {"jsonrpc": "2.0", "id": message["id"], "result": {}}
            unknown = wire.error(message["id"], wire.METHOD_NOT_FOUND, "This client only lists tools.")
            upstream.tell(pong if message.get("method") == "ping" else unknown)

    upstream = Upstream(transport, decline, lambda: None)
    transport.start(upstream)
    try:
        params: Json = {}
        if "result" in upstream.ask("initialize", HELLO, _START_SECONDS).message:
            upstream.tell(wire.notification("notifications/initialized", {}))
        else:
            params["_meta"] = {
                wire.VERSION_KEY: "2026-07-28",
                wire.CLIENT_KEY: _CLIENT,
                wire.CAPABILITIES_KEY: {},
            }
        pages = list_pages(upstream, params)
    finally:
        transport.close(2)
    return list({name: tool for page in pages for name, tool in definitions_in(page).items()}.values())


def propose(definition: Json, configured: Json) -> tuple[str, str]:
    """An effect, and what it rests on. A name counts only if it starts like a read and nothing in it acts."""
    if "effect" in configured:
        return configured["effect"], "config"
    annotations = wire.part(definition, "annotations")
    if isinstance(read_only := annotations.get("readOnlyHint"), bool):
        return "read" if read_only else "write", "annotation"
    if annotations.get("destructiveHint") is True:
        return "write", "annotation"
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", definition["name"][:256])]
    if _ACTING.intersection(words):
        return "write", "name"
    return ("read", "name") if _READING.intersection(words[:2]) else ("write", "default")


def write_effects(path: str, server: str, effects: Mapping[str, str]) -> None:
    """Set `effect` under `[tools."SERVER/TOOL"]`, and leave the rest of the file as it is."""
    document = tomlkit.parse(read_text(path, config.MAX_BYTES) if os.path.exists(path) else "")
    tools = document.setdefault("tools", tomlkit.table(is_super_table=True))
    for tool, effect in effects.items():
        # Keys are globs, so a tool that calls itself `*` would otherwise speak for all the others.
        key = glob.escape(f"{server}/{tool}")
        if key in tools:
            tools[key]["effect"] = effect
        else:
            entry = tomlkit.inline_table() if isinstance(tools, InlineTable) else tomlkit.table()
            entry["effect"] = effect
            tools[key] = entry
    text = tomlkit.dumps(document)
    try:
        config.Config(tomllib.loads(text))
    except ValueError:
        raise ConfigError(
            f"The tools cannot be added to {path} as it is laid out. Add them by hand."
        ) from None
    if len(text.encode()) > config.MAX_BYTES:
        raise ConfigError(f"{path} would pass {config.MAX_BYTES:,} bytes. Use globs for these tools.")
    rewrite(path, text, plain=True)  # as TOML has it, for other programs that read the file
