"""Requests as people see them, in the terminal and the dashboard."""

from typing import NotRequired, TypedDict, cast

from stayhand.core.ids import iso, iso_or_none
from stayhand.core.origins import Origin, Step
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import APPROVALS, Question, Request, State
from stayhand.inbox.waiters import Waiter
from stayhand.record import query
from stayhand.store.base import Tx


class AnswerView(TypedDict):
    who: str
    at: str
    answer: str
    note: str | None


class RequestView(TypedDict):
    id: str
    kind: str
    agent: str | None
    subject: str | None
    server: str | None
    tool: str
    argsHash: str
    run: str | None
    state: State
    status: str  # while it is open, alive or stopped; then its state
    args: Json | None
    types: list[str]
    origins: list[Origin]
    path: list[Step]
    targets: list[Json]
    offers: list[str]
    why: str
    checks: list[Check]
    quorum: int
    approvers: list[str]
    answers: list[AnswerView]
    askedAt: str
    waitedSeconds: int
    aliveAt: str | None
    waiters: list[dict[str, str]]
    # Once it is decided:
    answer: NotRequired[str | None]
    note: NotRequired[str | None]
    decidedBy: NotRequired[str | None]
    decidedAt: NotRequired[str | None]
    decidedSeq: NotRequired[int | None]
    collected: NotRequired[bool]
    operation: NotRequired[str | None]
    grantId: NotRequired[str]


def open_requests(
    tx: Tx, presence: Presence, agent: str | None, limit: int, offset: int
) -> list[RequestView]:
    """Those whose process still runs come first, then the longest wait."""
    waiting: dict[str, list[Waiter]] = {}
    for waiter in waiters.live(tx, presence, waiters.select(tx)):
        waiting.setdefault(waiter["request"], []).append(waiter)
    rows = [row for row in requests.select(tx, "state = 'open'") if agent in (None, row["agent"])]
    rows.sort(key=lambda row: (row["id"] not in waiting, row["seq"]))
    return [_view(tx, row, waiting.get(row["id"], [])) for row in rows[offset : offset + limit]]


def decided_requests(
    tx: Tx, agent: str | None, state: str | None, limit: int, before: int
) -> list[RequestView]:
    """The latest answer first."""
    filters = {column: value for column, value in (("agent", agent), ("state", state)) if value is not None}
    where = "".join(f" AND {column} = ?" for column in filters)
    rows = requests.select(
        tx, f"decided_seq < ?{where} ORDER BY decided_seq DESC LIMIT ?", before, *filters.values(), limit
    )
    return [_view(tx, row, []) for row in rows]


def one(tx: Tx, presence: Presence, row: Request) -> RequestView:
    return _view(tx, row, waiters.live(tx, presence, waiters.of(tx, row["id"])))


def _view(tx: Tx, row: Request, waiting: list[Waiter]) -> RequestView:
    asking = requests.asking(row)
    is_open = row["state"] == "open"
    held = (requests.payload(tx, row) if is_open else None) or {}
    answers = [_answer(tx, seq) for seq in row["answers"]]
    view: Json = {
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
        "offers": ["once", "deny"] if held else ["deny"] if is_open else [],
        **held,
        "why": " ".join(dict.fromkeys(check["message"] for check in asking)),
        "checks": row["checks"],
        "quorum": max((check.get("quorum", 1) for check in asking), default=1),
        "approvers": requests.approvers(row),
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
        last = answers[-1] if answers and row["state"] != "withdrawn" else None
        approved = row["state"] == "approved"
        view |= {
            "answer": min((each["answer"] for each in answers), key=APPROVALS.index, default=None)
            if approved
            else last and last["answer"],
            "note": last and last["note"],
            "decidedBy": last and last["who"],
            "decidedAt": iso_or_none(row["decided_at"]),
            "decidedSeq": row["decided_seq"],
            "collected": not row["live"],
            "operation": row["spent_by"],
        }
    return cast(RequestView, view)


def _answer(tx: Tx, seq: int) -> AnswerView:
    event = query.at(tx, seq)
    data = event["data"]
    return {"who": event["who"], "at": event["time"], "answer": data["answer"], "note": data.get("note")}
