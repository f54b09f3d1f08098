"""What `doctor` reports."""

from __future__ import annotations

from typing import Literal, TypedDict

from stayhand.core.errors import StayhandError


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


def fault_from(name: str, error: StayhandError) -> Finding:
    """An error's last sentence is its fix."""
    cause, stop, fix = error.message.rpartition(". ")
    return fault(name, f"{cause or fix}{stop.strip()} [{error.code}]", fix if stop else "Correct that.")
