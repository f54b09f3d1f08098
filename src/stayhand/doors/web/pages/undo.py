"""The Undo page: the copies on this machine, and the files of each."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from stayhand.doors.web.api.shapes import Offset
from stayhand.doors.web.pages.frame import Frame

router = APIRouter()
COPIES, FILES = 30, 200


@router.get("/undo")
def copies(frame: Frame, run: str | None = None, offset: Offset = 0) -> HTMLResponse:
    found = frame.project.undo.list(run=run, limit=COPIES + 1, offset=offset)
    following = offset + COPIES if len(found) > COPIES else None
    lines = frame.project.log.lines([each["op"] for each in found if each["op"]])
    return frame.draw("undo.html", copies=found[:COPIES], lines=lines, offset=offset, following=following)


@router.get("/undo/{id}")
def copy(frame: Frame, id: str, offset: Offset = 0) -> HTMLResponse:
    shown = frame.project.undo.show(id)
    following = offset + FILES if len(shown["files"]) > offset + FILES else None
    files = shown["files"][offset : offset + FILES]
    return frame.draw("copy.html", copy=shown, files=files, offset=offset, following=following)
