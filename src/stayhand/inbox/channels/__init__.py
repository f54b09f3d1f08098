"""The ways of telling a person. Each is a module with `deliver(job)`, turned on by its name in `[notify]`."""

from typing import NotRequired, TypedDict

from stayhand.core.text import visible
from stayhand.core.values import Json

CHANNELS = ("desktop", "command", "webhook")
DEFAULT_LINK = "http://127.0.0.1:3456"


class Notice(TypedDict):
    event: str  # request.opened, request.answered or call.unknown
    id: str
    tool: str
    agent: str | None
    kind: NotRequired[str]
    state: NotRequired[str]
    by: NotRequired[str]


class Job(TypedDict):
    settings: Json  # the `[notify]` table
    notice: Notice
    secret: str | None
    home: str


class DeliveryError(Exception):
    """Why a notice did not arrive. It never quotes the webhook's URL, which is itself a secret."""


def headline(notice: Notice) -> str:
    agent, tool = notice.get("agent") or "An agent", visible(notice["tool"])
    if notice["event"] == "call.unknown":
        return f"Did {tool} happen? A call by {agent} has an unknown outcome."
    if notice["event"] == "request.answered":
        return f"{notice['by']} {notice['state']} {tool} ({notice['id']})."
    if notice.get("kind", "call") == "call":
        return f"{agent} asks to call {tool}."
    return f"{agent} asks for a decision: {tool}"


def link(job: Job) -> str:
    page = "operations" if job["notice"]["event"] == "call.unknown" else "approvals"
    return f"{job['settings'].get('link', DEFAULT_LINK).rstrip('/')}/{page}/{job['notice']['id']}"
