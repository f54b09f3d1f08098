"""The log of calls, as JSON or CSV, and pruning."""

from itertools import chain
from typing import Annotated, cast

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from stayhand.calls.log import Entry, Filters
from stayhand.calls.pruning import Pruned
from stayhand.core.errors import InputError
from stayhand.doors.web.access import Admin, Anyone, Served
from stayhand.doors.web.api.shapes import NEWEST, Body

router = APIRouter(tags=["log"])
_TIME = "A date, a time or an age, such as `7d`."


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent: str | None = None
    subject: str | None = None
    tool: str | None = Field(None, description="`NAME` or `SERVER/NAME`.")
    run: str | None = None
    decision: str | None = Field(None, description="`allow`, `ask` or `block`.")
    since: str | None = Field(None, description=_TIME)
    until: str | None = Field(None, description=_TIME)
    before: int = Field(NEWEST, ge=0, le=NEWEST, description="For the next page, the last row's `seq`.")

    def filters(self) -> Filters:
        return cast(Filters, self.model_dump(include=set(Filters.__annotations__)))


class Listing(Search):
    limit: int | None = Field(None, ge=1, le=1000, description="Default: 100, or with `csv` every row.")
    csv: bool = False


@router.get("/log", response_model=list[Entry], responses={200: {"content": {"text/csv": {}}}})
def search_log(
    request: Request, project: Served, actor: Anyone, search: Annotated[Listing, Query()]
) -> list[Entry] | StreamingResponse:
    """A row for each call, newest first. An agent sees only its own. An unknown filter is refused."""
    if len(request.query_params.multi_items()) > len(
        request.query_params
    ):  # all but the last would be ignored
        raise InputError("BAD_INPUT", "A filter is given twice. Give each once.")
    if not search.csv:
        return project.log.list(
            limit=search.limit or 100, before=search.before, actor=actor, **search.filters()
        )
    pieces = project.log.csv(
        limit=search.limit or NEWEST, before=search.before, actor=actor, **search.filters()
    )
    first = next(pieces)  # an error comes before the status is sent
    headers = {"Content-Disposition": 'attachment; filename="stayhand-log.csv"'}
    return StreamingResponse(chain([first], pieces), media_type="text/csv", headers=headers)


class Pruning(Body):
    days: int | None = Field(None, description="Forget what runs have read once idle this long. Default: 30.")


@router.post("/prune")
def prune(project: Served, actor: Admin, body: Pruning) -> Pruned:
    """Give space back, and erase what is past its time. The signed record stays whole."""
    return project.prune(days=body.days, actor=actor)
