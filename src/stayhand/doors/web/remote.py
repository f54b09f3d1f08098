"""The routes behind `STAYHAND_URL`. They are for Stayhand's own client, so OpenAPI does not list them."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, FastAPI, Request, Response

from stayhand.calls.probe import probe
from stayhand.doors.web.access import Access, Anyone, Served
from stayhand.doors.web.errors import SignInError
from stayhand.project import Project
from stayhand.remote.server import gate, parts, shapes
from stayhand.remote.server.waitroom import Waitroom
from stayhand.remote.wire import GATE_PREFIX, PREFIX
from stayhand.store.turns import SharedTurns

# Writers of a project take turns anyway. More threads would slow the one whose turn it is, and the dashboard.
_THREADS = 4
_GATE_ROUTE = GATE_PREFIX + "{method}"

router = APIRouter(prefix=PREFIX.rstrip("/"), include_in_schema=False)


def install(app: FastAPI, project: Project) -> None:
    limiter = CapacityLimiter(_THREADS)

    async def aside(action: Callable[..., Any], *args: Any) -> Any:
        return await to_thread.run_sync(action, *args, limiter=limiter)

    app.state.aside = aside
    app.state.waitroom = Waitroom(project.store, project.feed, aside)
    app.state.turns = SharedTurns(project.store)
    app.add_route(_GATE_ROUTE, call_gate, ["POST"], include_in_schema=False)
    app.include_router(router)


async def call_gate(request: Request) -> Response:
    """Each guarded call comes here twice, so it does without FastAPI's dependencies."""
    state, method, actor = request.app.state, request.path_params["method"], request.state.holder.actor
    access: Access = state.access
    noted = request.state.noted = {"route": _GATE_ROUTE}
    answer = gate.answer(
        state.turns,
        state.aside,
        partial(access.project.local_gate, actor.who),
        parts.require_agent(actor),
        method,
        await request.body(),
        partial(access.confirm, request),
    )
    try:
        value: Any = await answer
    except SignInError:
        access.forget(request)
        raise
    noted["operation"] = method
    if method == "before":
        noted |= {"op": value["op"], "ruling": value.get("code", "RUN")}
    return _reply(value)


@router.post("/wait")
async def wait(request: Request, actor: Anyone) -> Response:
    agent = parts.require_agent(actor)
    said = await request.app.state.aside(shapes.read, shapes.WAIT, await request.body())
    waiting = asyncio.ensure_future(request.app.state.waitroom.wait(agent, **said))
    # With the body read, the next message is the hang-up. A caller that is gone must send no more heartbeats.
    gone = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((waiting, gone), return_when=asyncio.FIRST_COMPLETED)
        return _reply(waiting.done() and waiting.result())
    finally:
        waiting.cancel()
        gone.cancel()


@router.post("/board/{method}")
async def call_board(method: str, request: Request, project: Served, actor: Anyone) -> Response:
    return await _part(request, project, lambda store: project.over(store).board, actor, method)


@router.post("/limits/{method}")
async def call_limits(method: str, request: Request, project: Served, actor: Anyone) -> Response:
    return await _part(request, project, lambda store: project.over(store).limits, actor, method)


@router.post("/log")
async def search_log(request: Request, project: Served, actor: Anyone) -> Response:
    said = await request.app.state.aside(shapes.read, shapes.LOG, await request.body())
    if said.pop("asAgent"):
        parts.require_agent(actor)
    search = partial(project.log.list, actor=actor, **said.pop("filters"), **said)
    return _reply(await to_thread.run_sync(search))


@router.post("/config")
def config(project: Served, actor: Anyone) -> Response:
    """Only what a door needs to describe a call. The rules stay here, and `[notify]` may hold a secret."""
    loaded = project.config()
    return _reply({"tools": loaded.tools, "trust": loaded.trust, "undo": loaded.undo})


@router.post("/probe")
def probe_for_doctor(project: Served, actor: Anyone) -> Response:
    parts.require_agent(actor)
    project.config()
    probe(project.store, project.ledger, actor)
    return _reply(None)


async def _part(
    request: Request, project: Project, part_on: Callable[[Any], Any], actor: Anyone, method: str
) -> Response:
    body = await request.body()
    value = await request.app.state.aside(parts.answer, project.store, part_on, actor, method, body)
    request.state.noted = {"operation": method}
    return _reply(value)


def _reply(value: object) -> Response:
    return Response(json.dumps({"value": value}), media_type="application/json")
