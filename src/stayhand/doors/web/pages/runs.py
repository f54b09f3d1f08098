"""The Runs page, and each run's timeline."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import NEWEST, After, Before
from stayhand.doors.web.pages.frame import Frame, paged

router = APIRouter()
RUNS, EVENTS = 30, 200


@router.get("/runs")
def runs(frame: Frame, open: bool = False, before: Before = NEWEST) -> HTMLResponse:
    found = frame.project.runs.list(open=open, limit=RUNS + 1, before=before)
    return frame.draw("runs.html", runs=paged(found, RUNS), only_open=open, is_paged=before != NEWEST)


@router.get("/runs/{id:path}")
def run(frame: Frame, id: str, after: After = 0) -> HTMLResponse:
    shown = frame.project.runs.show(id)
    events = frame.project.runs.timeline(id, after=after, limit=EVENTS + 1)
    return frame.draw("run.html", run=shown, events=paged(events, EVENTS), is_paged=after != 0)
