"""The Approvals page, and the pages of one request or operation, which notices link to."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import NEWEST, Before, Offset
from stayhand.doors.web.pages.frame import Frame, paged

router = APIRouter()
PAGE = 20


@router.get("/")
@router.get("/approvals")
def approvals(
    frame: Frame,
    offset: Offset = 0,
    grants: Literal["active", "revoked"] = "active",
    grants_before: Before = NEWEST,
    state: Literal["approved", "denied"] | None = None,
    before: Before = NEWEST,
) -> HTMLResponse:
    project, actor = frame.project, frame.actor
    # Answering empties the last page, and the one before it then serves.
    offset = min(offset, max(0, frame.inbox["requests"] - 1) // PAGE * PAGE)
    requests = project.approvals.list(limit=PAGE, offset=offset, actor=actor)
    standing = project.grants.list(
        revoked=grants == "revoked", limit=PAGE + 1, before=grants_before, actor=actor
    )
    decided = project.approvals.list(decided=True, state=state, limit=PAGE + 1, before=before, actor=actor)
    return frame.draw(
        "approvals.html",
        requests=requests,
        offset=offset,
        page_size=PAGE,
        unknown=project.operations.list(unknown=True, limit=PAGE, actor=actor),
        grants=paged(standing, PAGE),
        grants_shown=grants,
        grants_paged=grants_before != NEWEST,
        decided=paged(decided, PAGE, "decidedSeq"),
        state=state,
        decided_paged=before != NEWEST,
        first_visit=not requests and not project.runs.list(limit=1),
    )


@router.get("/approvals/{id}")
def request(frame: Frame, id: str) -> HTMLResponse:
    shown = frame.project.approvals.show(id, actor=frame.actor)
    return frame.draw("request.html", request=shown, events=frame.project.runs.timeline(id))


@router.get("/operations/{id}")
def operation(frame: Frame, id: str) -> HTMLResponse:
    shown = frame.project.operations.show(id, actor=frame.actor)
    return frame.draw("operation.html", operation=shown, events=frame.project.runs.timeline(id))
