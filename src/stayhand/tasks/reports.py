"""Reading the board as a whole: one actor's focus, how the board is used, and what happened lately."""

from __future__ import annotations

from stayhand.core.ids import iso
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.record import query, runs
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import fields, queue, rows
from stayhand.tasks.context import BoardContext
from stayhand.tasks.limits import book
from stayhand.tasks.limits.rules import BOUNDS
from stayhand.tasks.proofs import completions
from stayhand.tasks.rows import Task
from stayhand.tasks.views import Focus, LimitView, problem, view
from stayhand.tasks.workflow import TABLE

SHOWN = 20  # of each list in a focus or a summary
_MAX_HOURS = 24 * 366 * 100


def focus(context: BoardContext, tx: Tx, actor: Actor, session: str | None) -> Focus:
    """The actor, its tasks and its runs. A person's runs are those of every agent that acts for them."""
    mover = context.mover(tx, actor)
    # A name that is refused may not even be text that the store can look up.
    named = mover.refusal is None or mover.refusal.code != "AGENT_NAME_REFUSED"
    column = "who" if actor.which is None else "agent"
    latest = f"SELECT * FROM runs WHERE project = ? AND {column} = ?{{}} ORDER BY seq DESC LIMIT {SHOWN}"
    queries = [latest.format(" AND ended_at IS NULL"), latest.format("")] if named else []
    found = {row["id"]: row for sql in queries for row in tx.all(sql, (tx.project, mover.name))}
    shown: Focus = {
        "project": context.name,
        "who": mover.who,
        "which": mover.which,
        "tasks": [view(task) for task in queue.held_by(tx, mover.name, SHOWN)] if named else [],
        "runs": [
            {**runs.view(tx, row), "thisSession": id == session} for id, row in list(found.items())[:SHOWN]
        ],
    }
    if mover.refusal:
        return {**shown, "cannotWrite": problem(mover.refusal)}
    notice = context.ledger.vet(tx, actor).notice
    return {**shown, "notice": notice} if notice else shown


def _since(tx: Tx, hours: int) -> int:
    return max(0, tx.now - 3_600_000 * fields.whole(hours, "The number of hours", 1, _MAX_HOURS))


def reflect(context: BoardContext, tx: Tx, hours: int | None) -> Json:
    """How the tasks created in the last `hours`, or ever, have fared, and how near each limit is."""
    since = 0 if hours is None else _since(tx, hours)
    groups = tx.all(
        "SELECT state, depth, count(*) AS tasks, sum(reworks) AS reworks,"
        " sum(CASE WHEN reworks > 0 OR state = 'CANCELED' THEN 1 ELSE 0 END) AS churned"
        " FROM tasks WHERE project = ? AND created_at >= ? GROUP BY state, depth",
        (tx.project, since),
    )
    states = {state: sum(row["tasks"] for row in groups if row["state"] == state) for state in TABLE}
    total = sum(states.values())

    def per_task(amount: int) -> float | None:
        return round(int(amount) / total, 3) if total else None

    return {
        "since": iso(since) if hours else None,
        "total": total,
        "states": states,
        "completionRate": per_task(states["DONE"]),
        "churn": {
            "rate": per_task(sum(row["churned"] for row in groups)),
            "canceled": states["CANCELED"],
            "reworks": int(sum(row["reworks"] for row in groups)),
        },
        "depth": {
            "max": max((row["depth"] for row in groups), default=0),
            "mean": per_task(sum(row["depth"] * row["tasks"] for row in groups)),
        },
        "limits": [{**limit, "nearness": _nearness(limit)} for limit in book.shown(context, tx)],
    }


def _nearness(limit: LimitView) -> dict[str, float]:
    """Each bound's use as a share of it. A bound of zero is always full."""
    return {
        bound: round(limit["use"][measure] / most, 3) if most else 1.0
        for bound, (_, measure) in BOUNDS.items()
        if isinstance(most := limit.get(bound), int)
    }


def summary(context: BoardContext, tx: Tx, actor: Actor, hours: int) -> Json:
    """What happened in the last `hours`, and what waits now. An agent sees only its own requests."""
    since = _since(tx, hours)
    first = query.last_before(tx, since)
    kinds = tx.all(
        "SELECT kind, count(*) AS count FROM events WHERE project = ? AND seq > ?"
        " GROUP BY kind ORDER BY count DESC, kind",
        (tx.project, first),
    )
    asked = requests.select(
        tx, "state = 'open' AND coalesce(agent, '') = coalesce(?, agent, '') ORDER BY seq", actor.which
    )
    latest = f"state = ? AND updated_at >= ? ORDER BY updated_at DESC LIMIT {SHOWN}"
    sql = "SELECT count(*) AS value FROM tasks WHERE project = ? AND "
    return {
        "since": iso(since),
        "happened": {
            "events": [{"kind": row["kind"], "count": row["count"]} for row in kinds],
            "doneCount": tx.value(f"{sql} state = 'DONE' AND updated_at >= ?", (tx.project, since)),
            "done": [_done(context, tx, task) for task in rows.select(tx, latest, ("DONE", since))],
            "canceledCount": tx.value(f"{sql} state = 'CANCELED' AND updated_at >= ?", (tx.project, since)),
            "canceled": [_canceled(tx, task) for task in rows.select(tx, latest, ("CANCELED", since))],
        },
        "waiting": {
            "requestCount": len(asked),
            "requests": [
                {
                    "id": row["id"],
                    "seq": row["seq"],
                    "kind": row["kind"],
                    "tool": row["tool"],
                    "agent": row["agent"],
                    "waitedSeconds": (tx.now - row["asked_at"]) // 1000,
                    "tasks": [
                        task.id
                        for task in rows.select(tx, "waits_on = ? AND state = 'BLOCKED'", (row["id"],))
                    ],
                }
                for row in asked[:SHOWN]
            ],
            "readyCount": queue.count_ready(tx),
            "states": dict.fromkeys(TABLE, 0) | rows.counts(tx),
            **{
                name: [
                    view(task) for task in rows.select(tx, f"state = ? ORDER BY seq LIMIT {SHOWN}", (state,))
                ]
                for name, state in (
                    ("inReview", "IN_REVIEW"),
                    ("blocked", "BLOCKED"),
                    ("inProgress", "IN_PROGRESS"),
                )
            },
        },
    }


def _closing(tx: Tx, task: Task) -> tuple[dict[str, str | None], Json]:
    """Who closed a task, and the details of that move."""
    event = query.latest(tx, "task.moved", task.id)
    by, data = (event["which"] or event["who"], event["data"]) if event else (None, {})
    return {"id": task.id, "title": task.title, "by": by}, data


def _done(context: BoardContext, tx: Tx, task: Task) -> dict[str, object]:
    closed, data = _closing(tx, task)
    completion = completions.of(context, tx, task, "excerpt")
    return {**closed, "note": data.get("note"), **(completion or {"basis": "note"})}


def _canceled(tx: Tx, task: Task) -> dict[str, str | None]:
    closed, data = _closing(tx, task)
    return closed | {"reason": data.get("reason")}
