"""Stayhand's entries among a client's hooks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.doors.install.clients import own_arguments
from stayhand.doors.install.files import SettingsFile
from stayhand.hosts.host import Hooks

WAIT_SECONDS = 45
TIMEOUT_SECONDS = 75


class Installed(NamedTuple):
    """One of our handlers."""

    event: str
    matcher: object
    handler: dict[str, object]


def words_of(handler: object) -> list[str]:
    command = handler.get("command") if isinstance(handler, dict) else None
    try:
        return shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else []
    except ValueError:
        return []


def _is_ours(handler: object) -> bool:
    return own_arguments([word.strip('"') for word in words_of(handler)])[:1] == ["hook"]


def _handlers(entry: object) -> list[object]:
    """An entry is a handler, or a group of them."""
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def installed(file: SettingsFile) -> Iterator[Installed]:
    listed = file.get("hooks")
    for event, entries in listed.items() if isinstance(listed, dict) else ():
        for entry in entries if isinstance(entries, list) else ():
            for handler in _handlers(entry):
                if isinstance(handler, dict) and _is_ours(handler):
                    yield Installed(event, entry.get("matcher"), handler)


def missing_events(hooks: Hooks, file: SettingsFile) -> list[str]:
    """Those for which there is no hook of ours, or one that sees only some tools."""
    wide = (None, "", "*", ".*", *hooks.matchers.values())
    present = {each.event for each in installed(file) if each.matcher in wide}
    return [event for event in (*hooks.gates, *hooks.reports) if event not in present]


def add(hooks: Hooks, file: SettingsFile, command: list[str]) -> None:
    if not hooks.grouped:
        file.data.setdefault("version", 1)
    for event in (*hooks.gates, *hooks.reports):
        entries = file.table("hooks").setdefault(event, [])
        if not isinstance(entries, list):
            raise InputError("BAD_INPUT", f"`hooks.{event}` in {file.path} must be a list. Fix that first.")
        wanted = _entry(hooks, event, command)
        if [entry for entry in entries if any(map(_is_ours, _handlers(entry)))] != [wanted]:
            entries[:] = [*_without_ours(entries), wanted]


def remove(file: SettingsFile) -> None:
    events = {each.event for each in installed(file)}
    for event in events:
        file.data["hooks"][event] = _without_ours(file.data["hooks"][event])
        if not file.data["hooks"][event]:
            file.remove("hooks", event)
    if events and file.data == {"version": 1}:
        file.remove("version")


def _without_ours(entries: list[object]) -> list[object]:
    kept = []
    for entry in entries:
        others = [handler for handler in _handlers(entry) if not _is_ours(handler)]
        if len(others) == len(_handlers(entry)):
            kept.append(entry)
        elif others and isinstance(entry, dict):
            kept.append({**entry, "hooks": others})
    return kept


def _entry(hooks: Hooks, event: str, words: list[str]) -> dict[str, object]:
    gates = event in hooks.gates
    words = [*words, "--wait-seconds", str(WAIT_SECONDS)] if gates else words
    handler: dict[str, object] = {"command": _joined(words)}
    if event != "SessionEnd":
        handler["timeout"] = TIMEOUT_SECONDS * hooks.per_second
    if gates and hooks.fail_closed:  # then silence is taken for a failure, so the hook must say `{}`
        handler |= {"command": _joined([*words, "--fail-closed"]), "failClosed": True}
    elif gates and os.name == "posix":  # status 2 blocks, so a missing or killed program does too
        handler["command"] = f"{_joined(words)} || exit 2"
    matcher = {"matcher": hooks.matchers[event]} if event in hooks.matchers else {}
    return {**matcher, "hooks": [{"type": "command", **handler}]} if hooks.grouped else {**handler, **matcher}


def _joined(words: list[str]) -> str:
    if os.name == "posix":
        return shlex.join(words)
    return " ".join(f'"{word}"' if " " in word else word for word in words)
