"""The Approvals page, and the pages of one request or operation, which notices link to."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import NEWEST, Before, Offset
from stayhand.doors.web.pages.cards import Cards, read_whole
from stayhand.doors.web.pages.frame import Frame, paged
from stayhand.inbox.views import RequestView
from stayhand.tasks.views import Problem

router = APIRouter()
PAGE = 20


@router.get("/")
@router.get("/approvals")
def approvals(
    frame: Frame,
    served: Request,
    offset: Offset = 0,
    grants: Literal["active", "revoked"] = "active",
    grants_before: Before = NEWEST,
    state: Literal["approved", "denied"] | None = None,
    before: Before = NEWEST,
) -> HTMLResponse:
    project, actor = frame.project, frame.actor
    # Answering empties the last page, and the one before it then serves.
    offset = min(offset, max(0, frame.inbox["requests"] - 1) // PAGE * PAGE)
    kept: Cards = served.app.state.cards
    with project.store.read() as tx:
        kept.forget_decided(tx)
    requests = project.approvals.list(limit=PAGE, offset=offset, read=kept.reader(), actor=actor)
    standing = project.grants.list(
        revoked=grants == "revoked", limit=PAGE + 1, before=grants_before, actor=actor
    )
    decided = project.approvals.list(decided=True, state=state, limit=PAGE + 1, before=before, actor=actor)
    return frame.draw(
        "approvals.html",
        requests=requests,
        obstacles=_obstacles(frame, requests),
        offset=offset,
        page_size=PAGE,
        unknown=project.operations.list(unknown=True, quiet=False, limit=PAGE, actor=actor),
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
    shown = frame.project.approvals.show(id, read=read_whole, actor=frame.actor)
    return frame.draw(
        "request.html",
        request=shown,
        obstacles=_obstacles(frame, [shown]),
        events=frame.project.runs.timeline(id),
    )


def _obstacles(frame: Frame, requests: list[RequestView]) -> dict[str, Problem | None]:
    """For each open review, why the task's gate would refuse its approval, if it would."""
    return {
        each["id"]: frame.project.board.obstacles(args["task"], actor=frame.actor).get("approve")
        for each in requests
        if each["kind"] == "review" and (args := each["args"])
    }


@router.get("/operations")
def operations(frame: Frame, settled: bool = False, before: Before = NEWEST) -> HTMLResponse:
    known = frame.project.operations
    if settled:
        found = paged(known.settled(limit=PAGE + 1, before=before), PAGE, "settledSeq")
    else:
        found = paged(known.list(unknown=True, limit=PAGE + 1, before=before, actor=frame.actor), PAGE)
    return frame.draw("operations.html", operations=found, settled=settled, is_paged=before != NEWEST)


@router.get("/operations/{id}")
def operation(frame: Frame, id: str) -> HTMLResponse:
    shown = frame.project.operations.show(id, actor=frame.actor)
    return frame.draw("operation.html", operation=shown, events=frame.project.runs.timeline(id))
