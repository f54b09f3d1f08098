"""Signing in by a link, and the Access page."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from stayhand.doors.web.access import Doorman
from stayhand.doors.web.errors import token_required
from stayhand.doors.web.pages.frame import Frame

router = APIRouter()


@router.get("/login")
def login(request: Request, access: Doorman, code: str | None = None) -> Response:
    if code is None:
        raise token_required()
    session = access.sign_in(request, code, "link")
    # A fragment is sent to no server. The page moves it into this origin's storage.
    response = RedirectResponse(f"/#proof={session.proof}", 303)
    access.set_cookie(request, response, session)
    return response


@router.get("/access")
def access(frame: Frame) -> HTMLResponse:
    project = frame.project
    tokens = project.tokens.list(actor=frame.actor) if frame.actor.role == "admin" else []
    last_run = project.runs.latest()
    named = (token["name"] for token in tokens if token["agent"] and token["state"] == "active")
    agents = sorted({*last_run, *named, *frame.inbox["paused"]} - {"*"})
    return frame.draw("access.html", tokens=tokens, agents=agents, last_run=last_run)
