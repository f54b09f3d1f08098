"""What every signed-in page has around it: the sidebar, the count, and who is looking."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from stayhand.doors.web.access import Caller, Served, Viewer, may
from stayhand.doors.web.live import summarise
from stayhand.doors.web.pages.rendering import render, titles


class _Frame:
    def __init__(self, request: Request, project: Served, caller: Caller, actor: Viewer) -> None:
        self.project, self.actor = project, actor
        self.inbox = summarise(project)
        self._request, self._caller = request, caller

    def draw(self, template: str, **values: Any) -> HTMLResponse:
        titles.set(cache(self.project.board.title))
        return render(
            template,
            project_name=os.path.basename(self.project.root),
            inbox=self.inbox,
            me=self._caller,
            may_answer=may(self._caller, "approver"),
            is_admin=may(self._caller, "admin"),
            here=self._here,
            **values,
        )

    def _here(self, **changes: object) -> str:
        """This page's query, with some parameters changed, or dropped by None."""
        query = {**self._request.query_params, **changes}
        return "?" + urlencode({key: value for key, value in query.items() if value is not None})


Frame = Annotated[_Frame, Depends(_Frame)]
Item = TypeVar("Item", bound=Mapping[str, Any])


def paged(items: list[Item], size: int, cursor: str = "seq") -> tuple[list[Item], int | None]:
    """One page of a list that was fetched with one item to spare, and where the next page starts."""
    return items[:size], items[size - 1][cursor] if len(items) > size else None
