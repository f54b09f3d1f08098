"""Stayhand's entries among a client's hooks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import Any

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.install.clients import Client, own_arguments
from stayhand.doors.install.files import SettingsFile

WAIT_SECONDS = 45
TIMEOUT_SECONDS = 75
# In Cursor these have events of their own, which say more.
_CURSORS_OTHER_TOOLS = "^(?!Shell$|Read$|MCP:)"


def words_of(handler: object) -> list[str]:
    command = handler.get("command") if isinstance(handler, dict) else None
    try:
        return shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else []
    except ValueError:
        return []


def _is_ours(handler: object) -> bool:
    return own_arguments([word.strip('"') for word in words_of(handler)])[:1] == ["hook"]


def _handlers(entry: Any) -> list[Any]:
    """Cursor lists handlers. The others list groups of them."""
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def installed(data: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each of our handlers, after its event and the entry that holds it."""
    for event, entries in data["hooks"].items() if isinstance(data.get("hooks"), dict) else ():
        for entry in entries if isinstance(entries, list) else ():
            yield from ((event, entry, handler) for handler in _handlers(entry) if _is_ours(handler))


def missing_events(client: Client, data: Json) -> list[str]:
    """Those for which there is no hook of ours, or one that sees only some tools."""
    wide = (None, "", "*", ".*", _CURSORS_OTHER_TOOLS)
    present = {event for event, entry, _ in installed(data) if entry.get("matcher") in wide}
    return [event for event in (*client.gates, *client.reports) if event not in present]


def add(client: Client, file: SettingsFile, program: list[str]) -> None:
    if client.name == "cursor":
        file.data.setdefault("version", 1)
    for event in (*client.gates, *client.reports):
        entries = file.table("hooks").setdefault(event, [])
        if not isinstance(entries, list):
            raise InputError("BAD_INPUT", f"`hooks.{event}` in {file.path} must be a list. Fix that first.")
        wanted = _entry(client, event, program)
        if [entry for entry in entries if any(map(_is_ours, _handlers(entry)))] != [wanted]:
            entries[:] = [*_without_ours(entries), wanted]


def remove(file: SettingsFile) -> None:
    events = {event for event, _, _ in installed(file.data)}
    for event in events:
        file.data["hooks"][event] = _without_ours(file.data["hooks"][event])
        if not file.data["hooks"][event]:
            file.remove("hooks", event)
    if events and file.data == {"version": 1}:
        file.remove("version")


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        others = [handler for handler in _handlers(entry) if not _is_ours(handler)]
        if len(others) == len(_handlers(entry)):
            kept.append(entry)
        elif others:
            kept.append({**entry, "hooks": others})
    return kept


def _entry(client: Client, event: str, program: list[str]) -> Json:
    gates = event in client.gates
    words = [*program, "hook", client.name, *["--wait-seconds", str(WAIT_SECONDS)] * gates]
    timeout: Json = {"timeout": TIMEOUT_SECONDS * (1000 if client.name == "gemini" else 1)}
    if client.name == "cursor":
        # With `failClosed`, Cursor takes silence for a failure, so the hook must say `{}`.
        entry: Json = {"command": _joined([*words, *["--fail-closed"] * gates]), **timeout}
        entry |= {"matcher": _CURSORS_OTHER_TOOLS} if event.endswith("ToolUse") else {}
        return entry | ({"failClosed": True} if gates else {})
    # These hosts have no fail-closed option, but status 2 blocks: so a missing or killed program does too.
    command = _joined(words) + (" || exit 2" if gates and os.name == "posix" else "")
    handler = {"type": "command", "command": command, **({} if event == "SessionEnd" else timeout)}
    return {**({"matcher": "*"} if "Tool" in event else {}), "hooks": [handler]}


def _joined(words: list[str]) -> str:
    if os.name == "posix":
        return shlex.join(words)
    return " ".join(f'"{word}"' if " " in word else word for word in words)
