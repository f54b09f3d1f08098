"""The board, a task's own page, and the verifications."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import NEWEST, After, Before
from stayhand.doors.web.pages import reports
from stayhand.doors.web.pages.frame import Frame, paged
from stayhand.tasks.context import is_open
from stayhand.tasks.rows import State
from stayhand.tasks.workflow import TABLE

router = APIRouter()
COLUMNS = ("READY", "IN_PROGRESS", "BLOCKED", "IN_REVIEW", "DONE")
PER_COLUMN, PAGE, EVENTS, LABELS, CHOICES = 8, 50, 200, 100, 500


@router.get("/tasks")
def board(
    frame: Frame,
    state: State | None = None,
    parent: str | None = None,
    label: str | None = None,
    before: Before = NEWEST,
) -> HTMLResponse:
    tasks, actor = frame.project.tasks, frame.actor
    listed, columns = None, {}
    if state or parent or label:
        found = tasks.list(
            state=state, parent=parent, label=label, limit=PAGE + 1, before=before, actor=actor
        )
        listed = paged(found, PAGE)
    else:
        columns = {each: tasks.list(state=each, limit=PER_COLUMN, actor=actor) for each in COLUMNS}
    return frame.draw(
        "tasks.html",
        counts=tasks.counts(actor=actor),
        columns=columns,
        listed=listed,
        state=state,
        parent=parent,
        label=label,
        labels=frame.project.board.labels(LABELS),
        is_paged=before != NEWEST,
        limits=frame.project.limits.show(actor=actor),
    )


@router.get("/tasks/fields")
def fields(frame: Frame, task: str | None = None, parent: str | None = None) -> HTMLResponse:
    """The inside of the dialog for a new task under `parent`, or for an edit of `task`."""
    shown = frame.project.tasks.show(task, actor=frame.actor) if task else None
    linked = [shown["parentId"], *shown["after"]] if shown else [parent]
    others = [
        each for each in frame.project.board.linkable(filter(None, linked), CHOICES) if each["id"] != task
    ]
    return frame.draw("parts/task_fields.html", task=shown, parent=parent, others=others)


@router.get("/tasks/{id}")
def task(frame: Frame, id: str, after: After = 0) -> HTMLResponse:
    project, actor = frame.project, frame.actor
    shown = project.tasks.show(id, actor=actor)
    # Answers about its patches and its proof are events of those requests, and part of the task's story.
    asked = {shown["proofRequest"], *(each["request"] for each in shown["verifications"])}
    events = project.tasks.timeline(shown["id"], after=after, limit=EVENTS + 1, actor=actor)
    for request in filter(None, asked):
        events += [
            each for each in project.runs.timeline(request, after=after) if each["kind"] == "request.answered"
        ]
    awaited = dict.fromkeys(filter(None, (shown["request"], shown["waitsOn"], shown["proofRequest"])))
    with project.store.read() as tx:
        waiting = [request for request in awaited if is_open(tx, request)]
    obstacles = project.board.obstacles(shown["id"], actor=actor)
    return frame.draw(
        "task.html",
        task=shown,
        moves=TABLE[shown["state"]],
        # A move from this page runs the proof that is missing.
        obstacles={move: why for move, why in obstacles.items() if why["code"] != "PROOF_REQUIRED"},
        waiting=waiting,
        reports=reports,
        subtasks=project.tasks.list(parent=shown["id"], limit=PAGE, actor=actor),
        events=paged(sorted(events, key=lambda event: event["seq"]), EVENTS),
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
