"""`/health` for a load balancer, and `/metrics` for Prometheus."""

from __future__ import annotations

from contextlib import suppress

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from stayhand.core.errors import StayhandError
from stayhand.doors.web.access import Served, Viewer
from stayhand.doors.web.ops.metrics import Metrics
from stayhand.doors.web.ops.observer import Observer
from stayhand.project import Project
from stayhand.record.actors import Actor

_OPEN_FILES = 65_536

router = APIRouter(include_in_schema=False)


def install(app: FastAPI, project: Project) -> None:
    """Call it last, so that requests which the perimeter turns away are counted too."""
    app.state.metrics = Metrics(project, app.state.waitroom)
    app.add_middleware(Observer, metrics=app.state.metrics)
    app.include_router(router)
    _allow_many_sockets()


@router.get("/health")
def health(request: Request, project: Served) -> Response:
    """Whether a call could be judged here now. Anyone may ask, so it names only the kind of fault."""
    try:
        project.config()
        with project.store.read() as tx:
            project.ledger.vet(tx, Actor(who="health"))
    except StayhandError as error:
        request.state.noted = {"code": error.code}
        return JSONResponse({"ok": False, "code": error.code}, 503)
    return JSONResponse({"ok": True})


@router.get("/metrics")
def metrics(request: Request, actor: Viewer) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _allow_many_sockets() -> None:
    """Each waiting call holds one, and a shell's usual soft limit is 1,024 or less."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard)
            )
