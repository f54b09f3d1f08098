"""What a request's card shows of its payload, which may be megabytes, and is checked against its hash when read."""

from __future__ import annotations

import threading
import time

from stayhand.core.values import Json
from stayhand.doors.web.pages import arguments, reports
from stayhand.inbox import requests
from stayhand.inbox.requests import Request
from stayhand.inbox.views import Reader
from stayhand.store.base import Tx
from stayhand.verify.patch import diff

# In seconds of the processor's time, so that a busy machine draws the same page as a quiet one.
_PAGE_BUDGET, _WORTH_KEEPING = 0.06, 0.002
_MOST_KEPT = 200
_DIFF_LINES = 80
_IN_PROSE = ("task", "title", "reason", "diff", "verification", "editedBy")


def read_whole(tx: Tx, row: Request) -> Json | None:
    return _read(tx, row, whole_page=True)


def _read(tx: Tx, row: Request, *, whole_page: bool) -> Json | None:
    if (held := requests.payload(tx, row)) is None:
        return None
    args, origins = held["args"], held.get("origins", [])
    shown = {"gist": "", "alarm": any(origin["untrusted"] for origin in origins), "origins": []}
    if row["kind"] == "call":
        shown["gist"] = arguments.gist(args, held.get("targets", []), held.get("secret", []))
        shown["args"] = args if whole_page else {}
    else:
        shown["args"] = {name: value for name, value in args.items() if name != "diff"}
        if "diff" in args:
            shown["diff"] = reports.excerpt(diff.parse(args["diff"]), None if whole_page else _DIFF_LINES)
        args = {name: value for name, value in args.items() if name not in _IN_PROSE}
    return {**held, **shown, "layout": arguments.lay_out(args, origins, whole_page)}


class Cards:
    """Keeps the cards that were costly to make, for as long as their requests are open."""

    def __init__(self) -> None:
        self._kept: dict[str, Json] = {}
        self._lock = threading.Lock()

    def reader(self) -> Reader:
        """For one page. Once its time is spent, further cards are `unread`, and the browser asks again.

        Only cards that are kept count against that time, so each page gets further than the last.
        """
        spent = 0.0

        def read(tx: Tx, row: Request) -> Json | None:
            nonlocal spent
            if card := self._kept.get(row["id"]):
                return card
            if spent > _PAGE_BUDGET:
                return {"unread": True}
            began = time.thread_time()
            card = _read(tx, row, whole_page=False)
            if card and (cost := time.thread_time() - began) > _WORTH_KEEPING:
                spent += cost
                with self._lock:
                    self._kept = dict([*self._kept.items(), (row["id"], card)][-_MOST_KEPT:])
            return card

        return read

    def forget_decided(self, tx: Tx) -> None:
        with self._lock:
            rows = (requests.find(tx, id) for id in self._kept)
            self._kept = {row["id"]: self._kept[row["id"]] for row in rows if row and row["state"] == "open"}
