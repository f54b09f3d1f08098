"""Limits on creating tasks. The router is served twice: as `/api/limits`, and as `/api/guards`."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from stayhand.doors.web.access import Anyone, Served, Worker
from stayhand.doors.web.api.shapes import Body
from stayhand.tasks.views import Cleared, LimitView, Outlook

router = APIRouter(tags=["limits"])


class Terms(Body):
    scope: str | None = Field(None, description="`global`, the default, or `parent:ID`.")
    max_pending: int | None = Field(None, ge=0)
    max_children: int | None = Field(None, ge=0)
    max_depth: int | None = Field(None, ge=0)
    enforce: bool | None = None


@router.get("")
def show_limits(project: Served, actor: Anyone) -> list[LimitView]:
    return project.limits.show(actor=actor)


@router.post("")
def set_limit(project: Served, actor: Worker, body: Terms) -> LimitView:
    """Fields that are left out keep their values. An agent cannot loosen what a person set."""
    return project.limits.set(**body.model_dump(), actor=actor)


@router.delete("")
def clear_limits(project: Served, actor: Worker, scope: str | None = None, own: bool = False) -> Cleared:
    """Clear one scope, or all that were set. With `own`, only what the caller set."""
    return project.limits.clear(scope, own=own, actor=actor)


@router.get("/check")
def check_limits(
    project: Served, actor: Anyone, parent: Annotated[str | None, Query(alias="parentId")] = None
) -> Outlook:
    """Whether one more task would stay within every limit. A breach is `passed: false`, not an error."""
    return project.limits.check(parent, actor=actor)
