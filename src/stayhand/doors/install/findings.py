"""What `doctor` reports."""

from __future__ import annotations

from typing import Literal, TypedDict


class Finding(TypedDict):
    name: str
    status: Literal["ok", "warning", "fault"]  # with a fault, calls are refused or go unguarded
    message: str
    fix: str | None


def ok(name: str, message: str) -> Finding:
    return {"name": name, "status": "ok", "message": message, "fix": None}


def warning(name: str, message: str, fix: str) -> Finding:
    return {"name": name, "status": "warning", "message": message, "fix": fix}


def fault(name: str, message: str, fix: str) -> Finding:
    return {"name": name, "status": "fault", "message": message, "fix": fix}
