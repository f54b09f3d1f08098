"""Calls that were let through, and settling those whose outcome is unknown."""

from typing import Any, Literal

from fastapi import APIRouter

from stayhand.core.values import Json
from stayhand.doors.web.access import Anyone, Approver, Served
from stayhand.doors.web.api.shapes import NEWEST, Before, Body, Limit, Shape, Since, Subject

router = APIRouter(tags=["operations"])


class Operation(Shape):
    id: str
    seq: int
    tool: str
    server: str | None
    agent: str
    run: str
    subject: str | None
    effect: Literal["read", "idempotent", "write"]
    outcome: Literal["running", "completed", "failed", "unknown", "unreported"]
    args: dict[str, Any] | None
    transport: str | None
    failures: list[dict[str, Any]]
    settledBy: str | None
    conflict: bool
    startedAt: str
    endedAt: str | None


class Resolution(Body):
    happened: bool


@router.get("/operations", response_model=list[Operation])
def list_operations(
    project: Served,
    actor: Anyone,
    unknown: bool = False,
    subject: Subject = None,
    since: Since = None,
    limit: Limit = 1000,
    before: Before = NEWEST,
) -> list[Json]:
    """Newest first. An agent sees only its own."""
    return project.operations.list(
        unknown=unknown, subject=subject, since=since, limit=limit, before=before, actor=actor
    )


@router.get("/operations/{id}", response_model=Operation)
def show_operation(project: Served, actor: Anyone, id: str) -> Json:
    return project.operations.show(id, actor=actor)


@router.post("/operations/{id}/resolve", response_model=Operation)
def resolve_operation(project: Served, actor: Approver, id: str, body: Resolution) -> Json:
    """Say whether a write with an unknown outcome took effect."""
    return project.operations.resolve(id, body.happened, actor=actor)
