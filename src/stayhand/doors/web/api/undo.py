"""The copies that were made on the server's machine before calls destroyed work."""

from fastapi import APIRouter
from pydantic import Field

from stayhand.coding.undo.copies import Copy, Restored
from stayhand.doors.web.access import Approver, Served, Viewer
from stayhand.doors.web.api.shapes import Body, Limit, Offset, Shape

router = APIRouter(tags=["undo"])


class SavedCopy(Shape):
    id: str
    time: str
    agent: str | None
    run: str | None
    files: list[str]


class Restoration(Shape):
    id: str
    files: list[str]
    replaced: str | None


class Choice(Body):
    paths: list[str] = Field(default=[], max_length=1000)


@router.get("/undo", response_model=list[SavedCopy])
def list_copies(
    project: Served, actor: Viewer, run: str | None = None, limit: Limit = 1000, offset: Offset = 0
) -> list[Copy]:
    """Newest first."""
    return project.undo.list(run=run, limit=limit, offset=offset)


@router.get("/undo/{id}", response_model=SavedCopy)
def show_copy(project: Served, actor: Viewer, id: str) -> Copy:
    return project.undo.show(id)


@router.post("/undo/{id}/restore", response_model=Restoration)
def restore_copy(project: Served, actor: Approver, id: str, body: Choice) -> Restored:
    """Put back all of it, or only `paths`. What that replaces is saved first."""
    return project.undo.restore(id, body.paths, actor=actor)


@router.delete("/undo/{id}", response_model=SavedCopy)
def delete_copy(project: Served, actor: Approver, id: str) -> Copy:
    return project.undo.delete(id, actor=actor)
