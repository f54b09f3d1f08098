"""The board, a task's own page, and the verifications."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import NEWEST, After, Before
from stayhand.doors.web.pages import reports
from stayhand.doors.web.pages.frame import Frame, paged
from stayhand.tasks.rows import State
from stayhand.tasks.workflow import TABLE

router = APIRouter()
COLUMNS = ("READY", "IN_PROGRESS", "BLOCKED", "IN_REVIEW", "DONE")
PER_COLUMN, PAGE, EVENTS = 8, 50, 200


@router.get("/tasks")
def board(
    frame: Frame, state: State | None = None, parent: str | None = None, before: Before = NEWEST
) -> HTMLResponse:
    tasks, actor = frame.project.tasks, frame.actor
    listed = None
    if state or parent:
        listed = paged(
            list(
                map(dict, tasks.list(state=state, parent=parent, limit=PAGE + 1, before=before, actor=actor))
            ),
            PAGE,
        )
    return frame.draw(
        "tasks.html",
        counts=tasks.counts(actor=actor),
        columns={}
        if listed
        else {each: tasks.list(state=each, limit=PER_COLUMN, actor=actor) for each in COLUMNS},
        listed=listed,
        state=state,
        parent=parent,
        is_paged=before != NEWEST,
        limits=frame.project.limits.show(actor=actor),
    )


@router.get("/tasks/{id}")
def task(frame: Frame, id: str, after: After = 0) -> HTMLResponse:
    tasks, actor = frame.project.tasks, frame.actor
    shown = tasks.show(id, actor=actor)
    events = tasks.timeline(shown["id"], after=after, limit=EVENTS + 1, actor=actor)
    return frame.draw(
        "task.html",
        task=shown,
        moves=TABLE[shown["state"]],
        events=paged(events, EVENTS),
        is_paged=after != 0,
    )


@router.get("/verifications")
def verifications(frame: Frame, before: Before = NEWEST) -> HTMLResponse:
    found = frame.project.tasks.verifications(limit=PAGE + 1, before=before, actor=frame.actor)
    return frame.draw(
        "verifications.html", verifications=paged(list(map(dict, found)), PAGE), is_paged=before != NEWEST
    )


@router.get("/verifications/{id}")
def verification(frame: Frame, id: str) -> HTMLResponse:
    shown = frame.project.tasks.verification(id, actor=frame.actor)
    task = frame.project.tasks.show(shown["task"], actor=frame.actor)
    report = reports.read(shown["report"])
    return frame.draw("verification.html", verification=shown, task=task, report=report, reports=reports)
