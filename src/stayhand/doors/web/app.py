"""The application: the perimeter, the REST API and the pages."""

from __future__ import annotations

import threading
from pathlib import Path

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from stayhand import __version__
from stayhand.doors.web import failures, remote, routes
from stayhand.doors.web.access import Access
from stayhand.doors.web.live import Live
from stayhand.doors.web.ops import routes as ops
from stayhand.doors.web.options import Options
from stayhand.doors.web.pages.cards import Cards
from stayhand.doors.web.perimeter import Perimeter
from stayhand.project import Project

_MOVES_AT_ONCE = 8


def create_app(project: Project, options: Options, who: str) -> FastAPI:
    """`who` runs the server: what `project.keys.start_serving()` returned."""
    app = FastAPI(
        title="Stayhand", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.access = Access(project, options, who)
    app.state.live = Live(project)
    app.state.cards = Cards()
    app.state.movers = CapacityLimiter(_MOVES_AT_ONCE)
    app.state.stopping = threading.Event()
    app.add_middleware(Perimeter, access=app.state.access)
    failures.install(app)
    remote.install(app, project)  # first, as routes are tried in order
    app.include_router(routes.api)
    app.include_router(routes.pages)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    ops.install(app, project)
    return app
