"""Codex's hook format. It follows Claude Code's, but has no event for a call that failed."""

from __future__ import annotations

from stayhand.core.values import Json
from stayhand.doors.hooks import claude
from stayhand.doors.hooks.event import Event

KINDS, refuse = claude.KINDS, claude.refuse


def read(payload: Json) -> Event:
    event = claude.read(payload)
    event.start = ""  # Claude Code's variable is here only if Codex was started from its shell
    return event
