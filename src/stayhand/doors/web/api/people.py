"""Sessions, tokens, and pausing agents."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from stayhand.core.values import Json
from stayhand.doors.web.access import Admin, Anyone, Caller, Doorman, Served, Viewer, bearer, cookie_name
from stayhand.doors.web.api.shapes import Body, Shape
from stayhand.doors.web.errors import token_required
from stayhand.record.tokens import MAX_DAYS, TokenView

router = APIRouter(tags=["access"])
_NAME = r"^[a-z0-9][a-z0-9._-]{0,63}$"


class Identity(Shape):
    name: str
    role: Literal["viewer", "approver", "admin", "agent"]
    who: str


class SignedIn(Identity):
    proof: str


class Token(Identity):
    id: str
    agent: bool
    state: Literal["active", "revoked", "expired"]
    createdBy: str
    createdAt: str
    endsAt: str | None


class MadeToken(Token):
    token: str


class Paused(Shape):
    paused: list[str]


class NewToken(Body):
    name: str = Field(pattern=_NAME)
    role: Literal["viewer", "approver", "admin", "agent"] = "approver"
    days: int | None = Field(None, ge=1, le=MAX_DAYS)


class Agents(Body):
    agent: str | None = Field(None, pattern=_NAME, description="Leave it out to mean all agents.")


@router.get("/session", response_model=Identity)
def who_am_i(caller: Caller) -> Json:
    return {"name": caller.name, "role": caller.role, "who": caller.who}


@router.post("/session", response_model=SignedIn)
def sign_in(request: Request, response: Response, access: Doorman) -> Json:
    """For browsers: trade the bearer token for a cookie. Changes then need `proof` as `X-Stayhand-Proof`."""
    if (token := bearer(request)) is None:
        raise token_required()
    session = access.sign_in(request, token, "token")
    access.set_cookie(request, response, session)
    return {**who_am_i(session.holder), "proof": session.proof}


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, project: Served, caller: Caller, _: Viewer) -> None:
    """End the cookie's session. A bearer token is not affected."""
    if bearer(request) is None:
        project.tokens.sign_out(caller)
        response.delete_cookie(cookie_name(request))


@router.get("/tokens", response_model=list[Token])
def list_tokens(project: Served, actor: Admin) -> list[TokenView]:
    return project.tokens.list(actor=actor)


@router.post("/tokens", response_model=MadeToken, status_code=201)
def create_token(project: Served, actor: Admin, body: NewToken) -> TokenView:
    """The reply's `token` is the only copy of the secret."""
    agent = body.role == "agent"
    return project.tokens.create(
        body.name, agent=agent, role=None if agent else body.role, days=body.days, actor=actor
    )


@router.post("/tokens/{id}/revoke", response_model=Token)
def revoke_token(project: Served, actor: Admin, id: str) -> TokenView:
    return project.tokens.revoke(id, actor=actor)


@router.get("/pause", response_model=Paused)
def list_paused(project: Served, _: Anyone) -> Json:
    """The paused agents. `*` stands for all."""
    return {"paused": project.approvals.paused()}


@router.post("/pause", response_model=Paused)
def pause(project: Served, actor: Admin, body: Agents) -> Json:
    """Block every call of one agent, or of all, from now on."""
    return {"paused": project.approvals.pause(body.agent, actor=actor)}


@router.post("/resume", response_model=Paused)
def resume(project: Served, actor: Admin, body: Agents) -> Json:
    return {"paused": project.approvals.resume(body.agent, actor=actor)}
