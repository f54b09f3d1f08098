"""Runs, and the events about any id."""

from typing import Any

from fastapi import APIRouter

from stayhand.core.errors import ForbiddenError
from stayhand.core.values import check_name
from stayhand.doors.web.access import Anyone, Served, Viewer, Worker
from stayhand.doors.web.api.shapes import NEWEST, After, Before, Limit, Shape, Since, Subject
from stayhand.record import events
from stayhand.record.runs import RunView

router = APIRouter(tags=["runs"])


class Written(Shape):
    kind: str
    count: int


class Run(Shape):
    id: str
    seq: int
    agent: str | None
    who: str
    subject: str | None
    parent: str | None
    open: bool
    startedAt: str
    endedAt: str | None
    wrote: list[Written]


class Event(Shape):
    seq: int
    time: str
    kind: str
    about: str | None
    who: str
    which: str | None
    run: str | None
    data: dict[str, Any]


@router.get("/runs", response_model=list[Run])
def list_runs(
    project: Served,
    actor: Anyone,
    agent: str | None = None,
    subject: Subject = None,
    since: Since = None,
    open: bool = False,
    limit: Limit = 100,
    before: Before = NEWEST,
) -> list[RunView]:
    """Newest first. An agent sees only its own."""
    agent = actor.which or (agent and check_name(agent, "agent's name"))
    return project.runs.list(agent=agent, subject=subject, since=since, open=open, limit=limit, before=before)


# A caller chooses its run's id, which may hold a slash.
@router.get("/runs/{id:path}", response_model=Run)
def show_run(project: Served, actor: Anyone, id: str) -> RunView:
    run = project.runs.show(id)
    if actor.which not in (None, run["agent"]):
        raise ForbiddenError("PERSON_REQUIRED", "Only a person may read another agent's run.")
    return run


@router.post("/runs/{id:path}/end", response_model=Run)
def end_run(project: Served, actor: Worker, id: str) -> RunView:
    """An agent may end its own run, and a person any."""
    return project.runs.end(id, actor=actor)


@router.get("/timeline/{id:path}", response_model=list[Event])
def timeline(
    project: Served, _: Viewer, id: str, after: After = 0, limit: Limit = 1000
) -> list[events.Event]:
    """The events in a run, or about a task, request, grant, operation or token. Oldest first."""
    return project.runs.timeline(id, after=after, limit=limit)
