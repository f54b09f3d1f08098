"""The calls that wait on a request, in the order in which they came."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from stayhand.core.fields import Fields
from stayhand.core.ids import is_within
from stayhand.inbox.presence import SILENCE_MS, Presence
from stayhand.store.base import Tx

_FORGET_MS = 7 * 86_400_000


class Waiter(Fields):
    op: str
    request: str
    run: str
    owner: str
    place: int
    since: int
    beat: int


def select(tx: Tx, where: str = "", *values: str) -> list[Waiter]:
    sql = f"SELECT * FROM waiters WHERE project = ? {where} ORDER BY place"
    return cast("list[Waiter]", tx.all(sql, (tx.project, *values)))


def find(tx: Tx, op: str) -> Waiter | None:
    return next(iter(select(tx, "AND op = ?", op)), None)


def of(tx: Tx, request: str) -> list[Waiter]:
    return select(tx, "AND request = ?", request)


def live(tx: Tx, presence: Presence, rows: Iterable[Waiter]) -> list[Waiter]:
    """Those whose process still sends heartbeats, and is not known to have ended."""
    return [
        row
        for row in rows
        if is_within(tx.now, row["beat"], SILENCE_MS) and presence.holds_lock(row["owner"]) is not False
    ]


def join(tx: Tx, request: str, op: str, run: str, owner: str) -> None:
    """Add a call to the end of the queue or, if it is there, count this as its heartbeat."""
    tx.run(
        "INSERT INTO waiters (project, op, request, run, owner, place, since, beat) VALUES (?, ?, ?, ?, ?,"
        " (SELECT coalesce(max(place), 0) + 1 FROM waiters WHERE project = ? AND request = ?), ?, ?)"
        " ON CONFLICT (project, op) DO UPDATE SET request = excluded.request, beat = excluded.beat",
        (tx.project, op, request, run, owner, tx.project, request, tx.now, tx.now),
    )
    tx.notify()


def beat(tx: Tx, op: str) -> None:
    tx.run("UPDATE waiters SET beat = ? WHERE project = ? AND op = ?", (tx.now, tx.project, op))


def leave(tx: Tx, op: str) -> None:
    tx.run("DELETE FROM waiters WHERE project = ? AND op = ?", (tx.project, op))


def sweep(tx: Tx, presence: Presence) -> None:
    """Forget those that have ended. One that is only silent may be paused, and must still hear its answer."""
    sql = "SELECT op, owner, beat FROM waiters WHERE project = ? AND beat < ?"
    for row in tx.all(sql, (tx.project, tx.now - SILENCE_MS)):
        alive = presence.holds_lock(row["owner"])
        if alive is False or (alive is None and tx.now - row["beat"] > _FORGET_MS):
            leave(tx, row["op"])
