"""How events are read. Only `signed` checks a signature: `record verify` vouches for what the others return."""

from __future__ import annotations

import json
from collections.abc import Iterator

from stayhand.record.events import BadEventError, Event, open_cached
from stayhand.store.base import Tx


def signed(tx: Tx, seq: int, kind: str, about: str) -> Event | None:
    """That event, if its signer signed it for this very place. Whether the signer counts is the roster's word."""
    row = tx.one("SELECT body, signature FROM events WHERE project = ? AND seq = ?", (tx.project, seq))
    if row is None:
        return None
    try:
        event = open_cached(row["body"], row["signature"])
    except BadEventError:
        return None
    place = (event["project"], event["seq"], event["kind"], event["about"])
    return event if place == (tx.project, seq, kind, about) else None


def at(tx: Tx, seq: int) -> Event:
    sql = "SELECT body AS value FROM events WHERE project = ? AND seq = ?"
    event: Event = json.loads(tx.value(sql, (tx.project, seq)))
    return event


def latest(tx: Tx, kind: str, about: str) -> Event | None:
    sql = "SELECT max(seq) AS value FROM events WHERE project = ? AND about = ? AND kind = ?"
    seq = tx.value(sql, (tx.project, about, kind))
    return None if seq is None else at(tx, seq)


def of_kind(tx: Tx, kind: str, after: int) -> Iterator[Event]:
    sql = "SELECT body FROM events WHERE project = ? AND seq > ? AND kind = ? ORDER BY seq"
    return (json.loads(row["body"]) for row in tx.stream(sql, (tx.project, after, kind)))


def timeline(tx: Tx, id: str, *, after: int = 0, limit: int = 2**62) -> list[Event]:
    """The events about an id, or in a run of that id, oldest first."""
    part = "SELECT * FROM (SELECT seq, body FROM events WHERE project = ? AND {} = ? AND seq > ? ORDER BY seq LIMIT ?)"
    rows = tx.all(
        f"{part.format('about')} AS a UNION {part.format('run')} AS b ORDER BY seq LIMIT ?",
        (*(tx.project, id, after, limit) * 2, limit),
    )
    return [json.loads(row["body"]) for row in rows]


def last_before(tx: Tx, time: int) -> int:
    """The number of the last event before a time, or 0. The chain is in order of time, so it needs no index."""
    from bisect import bisect_left

    sql = "SELECT at AS value FROM events WHERE project = ? AND seq = ?"
    return bisect_left(range(1, tx.head.seq + 1), time, key=lambda seq: tx.value(sql, (tx.project, seq)) or 0)


def period(tx: Tx, since: str | None, until: str | None = None) -> tuple[int, int]:
    """The numbers between which the events of a period lie. Its ends are times as a person types them."""
    from stayhand.core.times import moment

    after = 0 if since is None else last_before(tx, moment(since, tx.now))
    last = tx.head.seq if until is None else last_before(tx, moment(until, tx.now, end=True))
    return after, last + 1
