"""Requests, their answers, and the standing grants."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NotRequired

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from stayhand.core.values import Json
from stayhand.doors.web.access import Anyone, Approver, Served
from stayhand.doors.web.api.shapes import NEWEST, Before, Body, Limit, Offset, Shape
from stayhand.inbox.requests import MAX_NOTE
from stayhand.inbox.views import RequestView

router = APIRouter(tags=["approvals"])


class Check(Shape):
    rule: str
    decision: Literal["allow", "ask", "block"]
    message: str


class Origin(Shape):
    path: str
    label: str
    untrusted: bool


class Step(Shape):
    kind: str
    tool: str | None
    origin: str | None
    trusted: bool
    at: str


class Waiter(Shape):
    op: str
    run: str
    since: str
    aliveAt: str


class GivenAnswer(Shape):
    who: str
    at: str
    answer: str
    note: str | None


class Request(Shape):
    id: str
    kind: str
    tool: str
    server: str | None
    agent: str | None
    run: str | None
    subject: str | None
    state: Literal["open", "approved", "denied", "withdrawn"]
    status: Literal["alive", "stopped", "approved", "denied", "withdrawn"]
    args: Annotated[dict[str, Any] | None, Field(description="Erased once the request is decided.")]
    argsHash: str
    why: str
    checks: list[Check]
    atStake: Annotated[dict[str, list[str]], Field(description="By rule. Erased with the arguments.")]
    origins: list[Origin]
    path: list[Step]
    offers: list[str]
    scopes: dict[str, dict[str, Any]]
    similar: dict[str, str] | None
    waiters: list[Waiter]
    approvers: list[str]
    quorum: int
    answers: list[GivenAnswer]
    askedAt: str
    waitedSeconds: int
    aliveAt: str | None
    answer: NotRequired[str | None]
    decidedBy: NotRequired[str | None]
    decidedAt: NotRequired[str | None]
    decidedSeq: NotRequired[int]
    fate: NotRequired[Literal["unused", "expired", "used", "void", "withdrawn"]]
    operation: NotRequired[str | None]
    outcome: NotRequired[str]
    grantId: NotRequired[str]


class Grant(Shape):
    id: str
    seq: int
    tool: str
    agent: str | None
    scope: Literal["exact", "like", "target", "folder", "site", "tool", "server"]
    span: Literal["run", "hour", "forever"]
    state: Literal["active", "revoked", "expired"]
    args: dict[str, Any] | None
    argsHash: str | None
    targets: list[dict[str, Any]]
    approvedBy: str
    approvedAt: str
    uses: int
    revokedBy: str | None
    revokedAt: str | None


class Answer(Body):
    answer: Literal["once", "always", "like", "deny"]
    note: str | None = Field(None, max_length=MAX_NOTE, description="The agent reads a denial's note.")
    span: Literal["run", "hour", "forever"] | None = Field(None, description="How long `like` lasts.")
    scope: Literal["target", "folder", "site", "tool", "server"] | None = Field(
        None, description="How far `like` reaches: one of the request's `scopes`."
    )


@router.get("/approvals", response_model=list[Request])
def list_approvals(
    project: Served,
    actor: Anyone,
    decided: bool = False,
    state: Literal["approved", "denied", "withdrawn"] | None = None,
    limit: Annotated[
        int | None, Query(ge=1, le=1000, description="Default: all open, 1,000 decided.")
    ] = None,
    offset: Offset = 0,
    before: Before = NEWEST,
) -> list[RequestView] | StreamingResponse:
    """Open requests, live ones first, paged by `offset`. With `decided` or a `state`, past answers, paged by
    passing the last `decidedSeq` as `before`. An agent sees only its own."""
    if decided or state is not None:
        return project.approvals.list(decided=True, state=state, limit=limit, before=before, actor=actor)
    waiting = project.approvals.one_by_one(limit=limit, offset=offset, actor=actor)
    return StreamingResponse(_array(waiting), media_type="application/json")


def _array(views: Iterator[RequestView]) -> Iterator[str]:
    yield "["
    for place, view in enumerate(views):
        yield ("," if place else "") + json.dumps(view)
    yield "]"


@router.get("/approvals/{id}", response_model=Request)
def show_approval(project: Served, actor: Anyone, id: str) -> RequestView:
    return project.approvals.show(id, actor=actor)


@router.post("/approvals/{id}/answer", response_model=Request)
def answer_approval(project: Served, actor: Approver, id: str, body: Answer) -> RequestView:
    """The first answer stands; a later one gets 409. A request that needs more people stays `open`."""
    return project.approvals.answer(
        id, body.answer, note=body.note, span=body.span, scope=body.scope, actor=actor
    )


@router.post("/approvals/{id}/withdraw", response_model=Request)
def withdraw_approval(project: Served, actor: Approver, id: str) -> RequestView:
    """Take back an approval that no call has used, with any grant that it made."""
    return project.approvals.withdraw(id, actor=actor)


@router.get("/grants", response_model=list[Grant])
def list_grants(
    project: Served, actor: Anyone, revoked: bool = False, limit: Limit = 1000, before: Before = NEWEST
) -> list[Json]:
    """The grants in force, newest first; with `revoked`, those revoked or run out. An agent sees its own."""
    return project.grants.list(revoked=revoked, limit=limit, before=before, actor=actor)


@router.post("/grants/{id}/revoke", response_model=Grant)
def revoke_grant(project: Served, actor: Approver, id: str) -> Json:
    return project.grants.revoke(id, actor=actor)
