"""Requests as people see them, in the terminal and the dashboard."""

from __future__ import annotations

import json

from stayhand.core.ids import iso, iso_or_none
from stayhand.core.values import Json
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import APPROVALS, Question
from stayhand.store.base import Row, Tx


def open_requests(tx: Tx, presence: Presence, agent: str | None, limit: int, offset: int) -> list[Json]:
    """Those whose process still runs come first, then the longest wait."""
    waiting: dict[str, list[Row]] = {}
    everyone = tx.all("SELECT * FROM waiters WHERE project = ? ORDER BY place", (tx.project,))
    for waiter in waiters.live(tx, presence, everyone):
        waiting.setdefault(waiter["request"], []).append(waiter)
    rows = tx.all("SELECT * FROM requests WHERE project = ? AND state = 'open'", (tx.project,))
    rows = [row for row in rows if agent in (None, row["agent"])]
    rows.sort(key=lambda row: (row["id"] not in waiting, row["seq"]))
    return [_view(tx, row, waiting.get(row["id"], [])) for row in rows[offset : offset + limit]]


def decided_requests(tx: Tx, agent: str | None, state: str | None, limit: int, before: int) -> list[Json]:
    """The latest answer first."""
    filters = {column: value for column, value in (("agent", agent), ("state", state)) if value is not None}
    where = "".join(f" AND {column} = ?" for column in filters)
    rows = tx.all(
        f"SELECT * FROM requests WHERE project = ? AND decided_seq < ?{where} ORDER BY decided_seq DESC LIMIT ?",
        (tx.project, before, *filters.values(), limit),
    )
    return [_view(tx, row, []) for row in rows]


def one(tx: Tx, presence: Presence, row: Row) -> Json:
    return _view(tx, row, waiters.live(tx, presence, waiters.of(tx, row["id"])))


def _view(tx: Tx, row: Row, waiting: list[Row]) -> Json:
    checks = json.loads(row["checks"])
    asking = [check for check in checks if check["decision"] == "ask"]
    is_open = row["state"] == "open"
    held = (requests.payload(tx, row) if is_open else None) or {}
    answers = [_answer(tx, seq) for seq in json.loads(row["answers"])]
    view = {
        "id": row["id"],
        **Question.of(row).to_json(),
        "run": row["run"],
        "state": row["state"],
        "status": ("alive" if waiting else "stopped") if is_open else row["state"],
        "args": None,
        "types": [],
        "origins": [],
        "path": [],
        "targets": [],
        "offers": ["once", "deny"] if held else ["deny"] * is_open,
        **held,
        "why": " ".join(dict.fromkeys(check["message"] for check in asking)),
        "checks": checks,
        "quorum": max((check.get("quorum", 1) for check in asking), default=1),
        "approvers": sorted({name for check in asking for name in check.get("approvers", ())}),
        "answers": answers,
        "askedAt": iso(row["asked_at"]),
        "waitedSeconds": ((row["decided_at"] or tx.now) - row["asked_at"]) // 1000,
        "aliveAt": iso(max(waiter["beat"] for waiter in waiting)) if waiting else None,
        "waiters": [
            {"op": each["op"], "run": each["run"], "since": iso(each["since"]), "aliveAt": iso(each["beat"])}
            for each in waiting
        ],
    }
    if not is_open:
        last = answers[-1] if answers and row["state"] != "withdrawn" else {}
        approved = row["state"] == "approved"
        view |= {
            "answer": min((each["answer"] for each in answers), key=APPROVALS.index, default=None)
            if approved
            else last.get("answer"),
            "note": last.get("note"),
            "decidedBy": last.get("who"),
            "decidedAt": iso_or_none(row["decided_at"]),
            "decidedSeq": row["decided_seq"],
            "collected": not row["live"],
            "operation": row["spent_by"],
        }
    return view


def _answer(tx: Tx, seq: int) -> Json:
    event = json.loads(
        tx.value("SELECT body AS value FROM events WHERE project = ? AND seq = ?", (tx.project, seq))
    )
    data = event["data"]
    return {"who": event["who"], "at": event["time"], "answer": data["answer"], "note": data.get("note")}
