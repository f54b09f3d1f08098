"""The Log page."""

from typing import Annotated, cast
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from stayhand.calls.log import Filters, grounds
from stayhand.core.errors import InputError
from stayhand.doors.web.api.log import Search
from stayhand.doors.web.api.shapes import NEWEST
from stayhand.doors.web.pages.frame import Frame, paged

router = APIRouter()
ROWS = 50


@router.get("/log")
def log(frame: Frame, search: Annotated[Search, Query()]) -> HTMLResponse:
    # A form sends its empty fields too.
    filters = {name: text for name, value in search.filters().items() if (text := str(value or "").strip())}
    found, problem = [], None
    try:
        found = frame.project.log.list(
            limit=ROWS + 1, before=search.before, actor=frame.actor, **cast(Filters, filters)
        )
    except InputError as error:  # beside the form, which keeps what was typed
        problem = error.message
    return frame.draw(
        "log.html",
        calls=paged(found, ROWS),
        grounds=grounds,
        filters=filters,
        problem=problem,
        csv="/api/log?" + urlencode({**filters, "csv": "true"}),
        summarised=frame.project.config().log.get("summaries"),
        is_paged=search.before != NEWEST,
    )
