"""Stayhand's entries among a client's hooks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.doors.install.clients import own_arguments
from stayhand.doors.install.files import SettingsFile
from stayhand.hosts.event import text
from stayhand.hosts.host import Hooks

WAIT_SECONDS = 45
TIMEOUT_SECONDS = 75


class Installed(NamedTuple):
    """One of our handlers."""

    event: str
    matcher: object
    handler: dict[str, object]
    place: str  # its entry's number, and its own in that: "0:1"


def words_of(handler: object) -> list[str]:
    command = text(handler, "bash", "command") if isinstance(handler, dict) else ""
    try:
        return shlex.split(command.removeprefix("{ "), posix=os.name == "posix")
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
        for outer, entry in enumerate(entries if isinstance(entries, list) else ()):
            for inner, handler in enumerate(_handlers(entry)):
                if isinstance(handler, dict) and _is_ours(handler):
                    yield Installed(event, entry.get("matcher"), handler, f"{outer}:{inner}")


def missing_events(hooks: Hooks, file: SettingsFile) -> list[str]:
    """Those for which there is no hook of ours, or one that sees only some tools."""
    present = {
        event
        for event, matcher, handler, _ in installed(file)
        if matcher in (None, "", "*", ".*", hooks.matchers.get(event))
        and not (handler.get("if") or handler.get("once"))
    }
    return [event for event in (*hooks.gates, *hooks.reports) if event not in present]


def add(hooks: Hooks, file: SettingsFile, command: list[str], variables: dict[str, str]) -> None:
    """`variables` are those to pass on, if the host may strip them."""
    if not hooks.grouped:
        file.data.setdefault("version", 1)
    for event in (*hooks.gates, *hooks.reports):
        entries = file.table("hooks").setdefault(event, [])
        if not isinstance(entries, list):
            raise InputError("BAD_INPUT", f"`hooks.{event}` in {file.path} must be a list. Fix that first.")
        handler = _handler(hooks, event, command)
        if variables and hooks.strips_variables:
            handler["env"] = variables
        matcher = {"matcher": hooks.matchers[event]} if event in hooks.matchers else {}
        wanted = {**matcher, "hooks": [handler]} if hooks.grouped else {**handler, **matcher}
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


def _handler(hooks: Hooks, event: str, words: list[str]) -> dict[str, object]:
    timeout = {} if event == "SessionEnd" else {"timeout": TIMEOUT_SECONDS * hooks.per_second}
    if event not in hooks.gates:
        return {**hooks.handler, "command": _joined(words), **timeout}
    command = _joined([*words, "--wait-seconds", str(WAIT_SECONDS)])
    if hooks.needs_answer:
        command += " --fail-closed"
    elif os.name == "posix":  # status 2 blocks, so a missing or killed program does too
        # Cursor may append the event as a here-document, which without braces would go to `exit`.
        command = f"{{ {command} || exit 2; }}" if hooks.shared else f"{command} || exit 2"
    return {**hooks.handler, "command": command, **timeout, **hooks.on_failure}


def _joined(words: list[str]) -> str:
    if os.name == "posix":
        return shlex.join(words)
    # Git Bash, PowerShell and cmd agree on no quoting, and a hook that cannot start may let calls through.
    if " " in words[0]:
        raise InputError("BAD_INPUT", f"A hook cannot start {words[0]}, for its space. Put stayhand on PATH.")
    return " ".join(words).replace("\\", "/")
