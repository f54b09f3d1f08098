"""The Runs page, and each run's timeline."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.core.errors import InputError
from stayhand.core.values import check_name
from stayhand.doors.web.api.shapes import NEWEST, After, Before
from stayhand.doors.web.pages.frame import Frame, paged

router = APIRouter()
RUNS, EVENTS = 30, 200


@router.get("/runs")
def runs(
    frame: Frame,
    agent: str = "",
    subject: str = "",
    since: str = "",
    open: bool = False,
    before: Before = NEWEST,
) -> HTMLResponse:
    typed = {"agent": agent.strip().lower(), "subject": subject.strip(), "since": since.strip()}
    found, problem = [], None
    try:
        filters = {name: check_name(value, name) for name, value in typed.items() if value}
        found = frame.project.runs.list(**filters, open=open, limit=RUNS + 1, before=before)
    except InputError as error:
        problem = error.message
    return frame.draw(
        "runs.html",
        runs=paged(found, RUNS),
        typed=typed,
        problem=problem,
        only_open=open,
        is_paged=before != NEWEST,
    )


@router.get("/runs/{id:path}")
def run(frame: Frame, id: str, after: After = 0) -> HTMLResponse:
    shown = frame.project.runs.show(id)
    events = frame.project.runs.timeline(id, after=after, limit=EVENTS + 1)
    return frame.draw(
        "run.html",
        run=shown,
        events=paged(events, EVENTS),
        summaries=frame.project.log.summaries([event["seq"] for event in events]),
        is_paged=after != 0,
    )
