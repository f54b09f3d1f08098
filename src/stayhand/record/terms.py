"""Finding the events of calls by agent, subject, tool, run and decision.

Each event has a few *terms*, such as "tool bash". They are indexed a batch at a time, so that no call pays for
it, and the events after the last batch are read whole. The index only finds: each event is held against the terms.
"""

import json
from collections.abc import Iterator

from stayhand.core.hashes import blake2b
from stayhand.record.events import Event
from stayhand.store.base import Tx

BATCH = 1024
_PAGE = 128
_PROBE = 4096  # a term with this many events counts as common
_OF_CALLS = "kind IN ('call.started', 'call.refused', 'request.opened')"


def decision(event: Event) -> str:
    """What the gate said to the call. It stays "ask" whatever the person then answered."""
    data = event["data"]
    if event["kind"] == "call.started":
        return "ask" if data.get("request") else "allow"
    return "ask" if event["kind"] == "request.opened" or data.get("code") == "DENIED" else "block"


def named(**values: str | None) -> set[str]:
    """The terms for these values. An agent's or a tool's name counts in any letter case."""
    agent, tool = ((values.get(name) or "").lower() for name in ("agent", "tool"))
    # Each of the two may be common while the pair is rare.
    values |= {"agent": agent, "tool": tool, "pair": agent and tool and f"{agent} {tool}"}
    return {f"{name} {value}" for name, value in values.items() if value}


def _of(event: Event) -> set[str]:
    data, agent = event["data"], event["which"]
    terms = named(
        agent=agent,
        tool=data["tool"],
        subject=data.get("subject"),
        run=event["run"],
        decision=decision(event),
    )
    return (
        terms | named(agent=agent, tool=f"{data['server']}/{data['tool']}") if data.get("server") else terms
    )


def _number(term: str) -> int:
    return int.from_bytes(blake2b(term.encode(), digest_size=6).digest())


def _calls(bodies: list[str]) -> list[Event]:
    """Without the requests that are about a task."""
    return [event for event in map(json.loads, bodies) if event["data"].get("kind", "call") == "call"]


def _indexed(tx: Tx) -> int:
    return int(tx.value("SELECT logged AS value FROM projects WHERE project = ?", (tx.project,)) or 0)


def index(tx: Tx) -> bool:
    """Index the next batch of events. False if there were none."""
    after = _indexed(tx)
    last = min(tx.head.seq, after + BATCH)
    sql = f"SELECT body FROM events WHERE project = ? AND seq > ? AND seq <= ? AND {_OF_CALLS}"
    events = _calls([row["body"] for row in tx.all(sql, (tx.project, after, last))])
    rows = {(tx.project, _number(term), event["seq"]) for event in events for term in _of(event)}
    tx.many("INSERT INTO log_terms (project, term, seq) VALUES (?, ?, ?)", sorted(rows))
    tx.run("UPDATE projects SET logged = ? WHERE project = ?", (last, tx.project))
    return last > after


def find(tx: Tx, terms: set[str], after: int, before: int) -> Iterator[list[Event]]:
    """Pages of the events between two numbers that have all these terms, newest first."""
    indexed = _indexed(tx) if terms else 0
    unindexed = f"SELECT seq, body FROM events AS t WHERE {_OF_CALLS}"
    yield from _pages(tx, unindexed, [], terms, max(after, indexed), before)
    if (before := min(before, indexed + 1)) > after + 1:
        numbers = sorted(map(_number, terms), key=lambda number: _rarity(tx, number, after, before))
        body = "(SELECT body FROM events AS e WHERE e.project = t.project AND e.seq = t.seq)"
        # Subqueries, which both engines run as one probe for each event of the rarest term.
        also = " AND (SELECT 1 FROM log_terms AS o WHERE o.project = t.project AND o.term = ? AND o.seq = t.seq) = 1"
        sql = f"SELECT seq, {body} AS body FROM log_terms AS t WHERE term = ?{also * (len(numbers) - 1)}"
        yield from _pages(tx, sql, numbers, terms, after, before)


def _rarity(tx: Tx, number: int, after: int, before: int) -> tuple[int, int]:
    """How many events have a term and, of two common terms, how far back the latest of them reach."""
    row = tx.one(
        "SELECT count(*) AS count, coalesce(min(seq), 0) AS oldest FROM (SELECT seq FROM log_terms"
        " WHERE project = ? AND term = ? AND seq > ? AND seq < ? ORDER BY seq DESC LIMIT ?) AS latest",
        (tx.project, number, after, before, _PROBE),
    )
    assert row is not None
    return row["count"], row["oldest"]


def _pages(
    tx: Tx, select: str, numbers: list[int], terms: set[str], after: int, before: int
) -> Iterator[list[Event]]:
    sql = f"{select} AND t.project = ? AND t.seq > ? AND t.seq < ? ORDER BY t.seq DESC LIMIT {_PAGE}"
    while rows := tx.all(sql, (*numbers, tx.project, after, before)):
        if page := [event for event in _calls([row["body"] for row in rows]) if terms <= _of(event)]:
            yield page
        before = rows[-1]["seq"]
