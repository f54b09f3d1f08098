"""Requests as people see them, in the terminal and the dashboard."""

from collections.abc import Callable
from typing import NotRequired, TypedDict, cast

from stayhand.core.ids import iso, iso_or_none
from stayhand.core.origins import Origin, Step
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import APPROVALS, Question, Request, State
from stayhand.record import query
from stayhand.store.base import Tx

# Gives what is held for an open request. A page that needs only part of it brings its own.
Reader = Callable[[Tx, Request], Json | None]
_SETTLED = {
    "completed": "An earlier call of this tool ({}) did happen. This one would be in addition to it.",
    "failed": "An earlier call of this tool ({}) did not happen, so this one repeats nothing.",
}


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
    atStake: dict[str, list[str]]  # by rule
    origins: list[Origin]
    path: list[Step]
    targets: list[Json]
    offers: list[str]
    scopes: dict[str, Json]  # how far "like" may reach: the `words` and `targets` of each
    similar: (
        dict[str, str] | None
    )  # the `id`, `state` and `message` of a request that differs only in free text
    why: str
    checks: list[Check]
    quorum: int
    approvers: list[str]
    answers: list[AnswerView]
    askedAt: str
    waitedSeconds: int
    aliveAt: str | None
    waiters: list[dict[str, str]]
    show: NotRequired[list[str]]  # as the tool declares them
    secret: NotRequired[list[str]]
    # Once it is decided:
    answer: NotRequired[str | None]
    note: NotRequired[str | None]
    decidedBy: NotRequired[str | None]
    decidedAt: NotRequired[str | None]
    decidedSeq: NotRequired[int | None]
    collected: NotRequired[bool]
    operation: NotRequired[str | None]
    fate: NotRequired[str]  # of a call's approval: unused, expired, used, void or withdrawn
    outcome: NotRequired[str]  # of the operation that used it
    grantId: NotRequired[str]
    asksAgain: NotRequired[bool]  # that grant does not answer the very question that was asked
    released: NotRequired[list[str]]  # the other requests that its grant answered


def queue(tx: Tx, presence: Presence, agent: str | None) -> list[Request]:
    """The open requests. Those whose process still runs come first, then the longest wait."""
    alive = {waiter["request"] for waiter in waiters.live(tx, presence, waiters.select(tx))}
    rows = [row for row in requests.select(tx, "state = 'open'") if agent in (None, row["agent"])]
    return sorted(rows, key=lambda row: (row["id"] not in alive, row["seq"]))


def decided(tx: Tx, agent: str | None, state: str | None, limit: int, before: int) -> list[Request]:
    """The latest answer first."""
    filters = {column: value for column, value in (("agent", agent), ("state", state)) if value is not None}
    where = "".join(f" AND {column} = ?" for column in filters)
    return requests.select(
        tx, f"decided_seq < ?{where} ORDER BY decided_seq DESC LIMIT ?", before, *filters.values(), limit
    )


def one(tx: Tx, presence: Presence, row: Request, read: Reader = requests.payload) -> RequestView:
    waiting = waiters.live(tx, presence, waiters.of(tx, row["id"]))
    checks = _checks_now(tx, row)
    asking = [check for check in checks if check["decision"] == "ask"]
    is_open = row["state"] == "open"
    held = (read(tx, row) if is_open else None) or {}
    answers = [_answer(tx, seq) for seq in row["answers"]]
    view: Json = {
        "id": row["id"],
        **Question.of(row).to_json(),
        "run": row["run"],
        "state": row["state"],
        "status": ("alive" if waiting else "stopped") if is_open else row["state"],
        "args": None,
        "types": [],
        "atStake": {},
        "origins": [],
        "path": [],
        "targets": [],
        **held,
        "offers": offers(tx, row, held),
        "scopes": held.get("scopes", {}),
        "similar": _similar(tx, held.get("similar")),
        "why": " ".join(dict.fromkeys(check["message"] for check in asking)),
        "checks": checks,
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
    view.pop("reach", None)  # only hashes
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
        if row["kind"] == "call" and row["state"] != "denied" and (fate := _fate(tx, row)):
            view |= fate
    return cast(RequestView, view)


def offers(tx: Tx, row: Request, held: Json) -> list[str]:
    """The answers that would work. No grant answers a firm question, so none is offered beside one."""
    if not held:
        return ["deny"] if row["state"] == "open" else []
    if any(check.get("firm") and check["decision"] == "ask" for check in _checks_now(tx, row)):
        return ["once", "deny"]
    return list(held.get("offers", ("once", "deny")))


def _checks_now(tx: Tx, row: Request) -> list[Check]:
    """An open request's checks, with what has since been learnt of each write that it may repeat.

    The request stays open, as a call that is like a write that did happen must not run unasked.
    """
    checks = []
    for check in row["checks"]:
        kind, _, op = check.get("id", "").partition(":")
        if row["state"] == "open" and kind == "unknown" and (news := _SETTLED.get(_outcome(tx, op))):
            check = check | {"rule": "earlier call", "message": news.format(op), "firm": False}
        checks.append(check)
    return checks


def _similar(tx: Tx, id: str | None) -> dict[str, str] | None:
    if id is None or (other := requests.find(tx, id)) is None:
        return None
    fate = "still waits" if other["state"] == "open" else f"was {other['state']}"
    message = f"It differs only in its wording from {id}, which {fate}."
    return {"id": id, "state": other["state"], "message": message}


def _outcome(tx: Tx, op: str) -> str:
    sql = "SELECT outcome AS value FROM operations WHERE project = ? AND id = ?"
    return str(tx.value(sql, (tx.project, op)))


def _fate(tx: Tx, row: Request) -> dict[str, str]:
    if row["spent_by"]:
        return {"fate": "used", "outcome": _outcome(tx, row["spent_by"])}
    if row["state"] == "approved":
        return {"fate": "unused" if row["live"] else "void"}
    last = query.at(tx, row["decided_seq"] or 0)
    return {"fate": "withdrawn", "decidedBy": last["who"]} if row["answers"] and not last["which"] else {}


def _answer(tx: Tx, seq: int) -> AnswerView:
    event = query.at(tx, seq)
    data = event["data"]
    return {"who": event["who"], "at": event["time"], "answer": data["answer"], "note": data.get("note")}
