"""Every route of the REST API and the dashboard."""

from __future__ import annotations

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from stayhand.doors.web.api import approvals, inbox, limits, log, operations, people, runs, tasks, undo
from stayhand.doors.web.api.shapes import Error
from stayhand.doors.web.pages import approvals as approvals_page
from stayhand.doors.web.pages import log as log_page
from stayhand.doors.web.pages import people as people_page
from stayhand.doors.web.pages import runs as runs_page
from stayhand.doors.web.pages import tasks as tasks_page
from stayhand.doors.web.pages import undo as undo_page

api = APIRouter(
    prefix="/api",
    # Only for the OpenAPI document: the perimeter has checked the token.
    dependencies=[Depends(HTTPBearer(auto_error=False, description="From `stayhand token create`."))],
    responses={
        "4XX": {"model": Error, "description": "Refused, or bad input. `error.code` says which."},
        503: {"model": Error, "description": "The store cannot be used now."},
    },
)
for part in (approvals, inbox, log, operations, runs, tasks, people, undo):
    api.include_router(part.router)
for prefix in ("/limits", "/guards"):
    api.include_router(limits.router, prefix=prefix)

pages = APIRouter(include_in_schema=False)
for page in (approvals_page, log_page, runs_page, tasks_page, people_page, undo_page):
    pages.include_router(page.router)
