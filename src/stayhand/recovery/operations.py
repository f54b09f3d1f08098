"""Every call that was let through, and what became of it.

The intent is stored before the tool runs, and the receipt after. A write whose process ends in between, or
that ends without a clear answer, is *unknown* until a receipt, a lookup or a person settles it.
"""

from __future__ import annotations

import json
from typing import cast

from stayhand.core.errors import NotFoundError
from stayhand.core.fields import Fields
from stayhand.core.ids import is_within, iso, iso_or_none
from stayhand.core.values import Json, canonical, check_name
from stayhand.inbox.presence import SILENCE_MS, Presence
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.recovery.outcome import Outcome, is_quiet
from stayhand.store.base import Tx

# The owners of calls that a hook let through, which no process of ours watches over.
BUILTIN, HOOKED, HANDOFF = "detached:builtin", "detached:tool", "detached:handoff"
DETACHED = (BUILTIN, HOOKED, HANDOFF)
REPORT_WITHIN_MS = 15 * 60_000

# What a receipt does to an operation: (outcome so far, the receipt's) -> (new outcome, conflict?).
# Pairs that are not here change nothing. "Completed" always wins, as it is the answer that prevents a repeat.
RECEIPTS: dict[tuple[str, str], tuple[str, bool]] = {
    ("running", "completed"): ("completed", False),
    ("running", "failed"): ("failed", False),
    ("running", "unknown"): ("unknown", False),
    ("unreported", "completed"): ("completed", False),
    ("unreported", "failed"): ("failed", False),
    ("unknown", "completed"): ("completed", False),
    ("unknown", "failed"): ("failed", False),
    ("completed", "completed"): ("completed", False),
    ("completed", "failed"): ("completed", True),
    ("failed", "completed"): ("completed", True),
}


class Operation(Fields):
    id: str
    seq: int
    tool: str
    server: str | None
    agent: str
    subject: str | None
    run: str
    effect: str
    args_hash: str
    tool_key: str  # a hash of its subject, server and tool
    targets: str  # a JSON list of hashes
    request: str | None
    owner: str
    outcome: str
    # How it bears on new calls. An "open" one bears on all of its tool, a "settled" or "undelivered" one only on
    # identical calls. An unknown one that is not "open" is quiet: no person has been told of it.
    watch: str | None
    detail: str  # its receipt, as JSON
    started_at: int
    ended_at: int | None
    beat: int


def select(tx: Tx, where: str, *values: object) -> list[Operation]:
    rows = tx.all(f"SELECT * FROM operations WHERE project = ? AND {where}", (tx.project, *values))
    return cast("list[Operation]", rows)


def watched(tx: Tx, where: str, *values: object) -> list[Operation]:
    """Of the few that still bear on new calls, which have an index of their own."""
    return select(tx, f"watch IS NOT NULL AND {where}", *values)


def find(tx: Tx, id: str) -> Operation | None:
    return next(iter(select(tx, "id = ?", id)), None)


def bound_to(tx: Tx, key: str | None) -> str | None:
    """The id of the operation, or of the request, that a key stands for."""
    sql = "SELECT op AS value FROM operation_keys WHERE project = ? AND caller_key = ?"
    id: str | None = tx.value(sql, (tx.project, key)) if key else None
    return id


def keyed(tx: Tx, caller_key: str | None) -> Operation | None:
    return find(tx, op) if (op := bound_to(tx, caller_key)) else None


def bind_key(tx: Tx, caller_key: str | None, op: str) -> None:
    if caller_key:
        tx.run(
            "INSERT INTO operation_keys (project, caller_key, op) VALUES (?, ?, ?)"
            " ON CONFLICT (project, caller_key) DO UPDATE SET op = excluded.op",
            (tx.project, caller_key, op),
        )


def get(tx: Tx, id: str) -> Operation:
    if (row := find(tx, check_name(id, "operation's id"))) is None:
        raise NotFoundError("NOT_FOUND", f"There is no operation {id}. See `stayhand operations list`.")
    return row


def can_be_unknown(row: Operation) -> bool:
    return row["effect"] != "read" and row["owner"] not in (BUILTIN, HANDOFF)


def outcome_now(tx: Tx, presence: Presence, row: Operation, *, given_up: bool = False) -> str:
    """The stored outcome, unless it is "running" and nobody is left to report another."""
    stored = row["outcome"]
    if stored != "running":
        return stored
    if row["owner"] in DETACHED:
        attended = not given_up and is_within(tx.now, row["started_at"], REPORT_WITHIN_MS)
    else:
        locked = presence.holds_lock(row["owner"])
        attended = is_within(tx.now, row["beat"], SILENCE_MS) if locked is None else locked
    return stored if attended else "unknown" if can_be_unknown(row) else "unreported"


def note_abandoned(tx: Tx, ledger: Ledger, actor: Actor, row: Operation, outcome: str) -> None:
    """Store what `outcome_now` found."""
    detail: dict[str, object] = {"transport": "lost", "failures": [{"kind": "abandoned"}]}
    _move(tx, ledger, actor, row, outcome, "open" if outcome == "unknown" else None, detail)


def receive(tx: Tx, ledger: Ledger, actor: Actor, row: Operation, receipt: Outcome) -> str | None:
    """Apply a door's receipt. Returns the new outcome, or None if the receipt changes nothing."""
    before = row["outcome"]
    reported = "failed" if receipt["outcome"] == "unknown" and not can_be_unknown(row) else receipt["outcome"]
    if (move := RECEIPTS.get((before, reported))) is None:
        return None
    outcome, conflict = move
    # Cursor says that a command ended, and then that it ran and failed.
    if row["owner"] == BUILTIN and receipt["outcome"] == "failed" and receipt.get("uncertain"):
        outcome, conflict = "failed", False
    detail: Json = {key: value for key, value in receipt.items() if key not in ("outcome", "result")}
    if before != "running":
        known = json.loads(row["detail"])
        news = conflict or receipt.get("undelivered") or "settledBy" in known or before != outcome
        if not news or (known.get("late") and before == outcome and not receipt.get("undelivered")):
            return None
        detail |= {"late": True, "conflict": conflict or known.get("conflict", False)}
    watch = row["watch"] if before == outcome else None
    if outcome == "unknown":
        watch = "settled" if is_quiet(receipt) else "open"
    elif outcome == "completed" and can_be_unknown(row) and watch is None:
        # Its caller was never told, or was told something else, and so may well try again.
        told_otherwise = before in ("unknown", "failed")
        watch = "undelivered" if receipt.get("undelivered") else "settled" if told_otherwise else None
    _move(tx, ledger, actor, row, outcome, watch, detail)
    return outcome


def call_attention(tx: Tx, row: Operation) -> None:
    """A quiet operation has been tried again, so it needs a person's word after all."""
    tx.run("UPDATE operations SET watch = 'open' WHERE project = ? AND id = ?", (tx.project, row["id"]))
    tx.notify()


def notice(tx: Tx, row: Operation) -> dict[str, object]:
    """What tells a person of an unknown operation."""
    names = {key: row[key] for key in ("id", "tool", "server", "agent", "subject", "run")}
    return {"event": "call.unknown", "project": tx.project, "time": iso(tx.now), **names}


def settle(tx: Tx, ledger: Ledger, actor: Actor, row: Operation, happened: bool, by: str) -> None:
    outcome, watch = ("completed", "settled") if happened else ("failed", None)
    _move(tx, ledger, actor, row, outcome, watch, {"settledBy": by}, kind="call.settled")


def _move(
    tx: Tx,
    ledger: Ledger,
    actor: Actor,
    row: Operation,
    outcome: str,
    watch: str | None,
    detail: dict[str, object],
    kind: str = "",
) -> None:
    merged = detail if row["detail"] == "{}" else json.loads(row["detail"]) | detail
    tx.run(
        "UPDATE operations SET outcome = ?, watch = ?, detail = ?, ended_at = ? WHERE project = ? AND id = ?",
        (outcome, watch, canonical(merged), tx.now, tx.project, row["id"]),
    )
    if watch != "open" and can_be_unknown(row):
        tx.release(row["id"])
    # A read that went well needs no event besides the one that let it through.
    if row["effect"] != "read" or outcome != "completed" or detail.get("failures"):
        data = {"tool": row["tool"], "outcome": outcome, **detail}
        data.pop("evidence", None)
        news = "unknown" in (outcome, row["outcome"])
        ledger.append(
            tx, actor._replace(run=row["run"]), kind or f"call.{outcome}", row["id"], data, notify=news
        )


def parameters(tx: Tx, id: str) -> Json:
    """What is held while an operation is unsettled. It is not synced, so a power cut may have lost it."""
    try:
        held: Json = json.loads(tx.held(id) or b"{}")
    except ValueError:
        return {}
    return held


def view(tx: Tx, presence: Presence, row: Operation) -> Json:
    outcome = outcome_now(tx, presence, row)
    held = parameters(tx, row["id"]) if row["watch"] == "open" else {}
    return {
        "id": row["id"],
        "seq": row["seq"],
        "tool": row["tool"],
        "server": row["server"],
        "agent": row["agent"],
        "subject": row["subject"],
        "run": row["run"],
        "effect": row["effect"],
        "outcome": outcome,
        "argsHash": row["args_hash"],
        "args": held.get("args"),
        "targets": held.get("targets", []),
        "requestId": row["request"],
        "startedAt": iso(row["started_at"]),
        "endedAt": iso_or_none(row["ended_at"]),
        "transport": None,
        "failures": [],
        "settledBy": None,
        "conflict": False,
        **json.loads(row["detail"]),
    }
