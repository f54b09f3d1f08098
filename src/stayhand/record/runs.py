"""Runs: stretches of one agent's work, and the events that belong to them."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import NotRequired

from stayhand.core.errors import ForbiddenError, InputError, NotFoundError
from stayhand.core.fields import Fields
from stayhand.core.ids import iso, iso_or_none
from stayhand.core.text import visible
from stayhand.core.values import Json, check_name
from stayhand.record import query, tallies
from stayhand.record.actors import Actor
from stayhand.record.events import Event
from stayhand.record.ledger import Ledger
from stayhand.store.base import Row, Store, Tx


class Run(Fields):
    """A row of `runs`."""

    id: str
    agent: str | None
    who: str
    subject: str | None
    parent: str | None
    root: str | None  # the run whose provenance it shares
    seq: int
    started_at: int
    ended_at: int | None


class RunView(Fields):
    id: str
    agent: str | None
    who: str
    subject: str | None
    parent: str | None
    seq: int
    open: bool
    startedAt: str
    endedAt: str | None
    wrote: list[Json]
    ageSeconds: NotRequired[int]
    idleSeconds: NotRequired[int]


def find(tx: Tx, run: str) -> Run | None:
    """Many parts of a call ask, and the store is asked once."""
    if (key := ("run", run)) not in tx.scratch:
        tx.scratch[key] = tx.one("SELECT * FROM runs WHERE project = ? AND id = ?", (tx.project, run))
    row: Run | None = tx.scratch[key]
    return row


def root_of(row: Run) -> str:
    return row["root"] or row["id"]


def subject_in(row: Run | None, subject: str | None) -> str | None:
    """The subject of a call in a run: its own, or else the run's. They may not differ."""
    if row is None or row["subject"] is None:
        return subject
    if subject not in (None, row["subject"]):
        raise InputError("BAD_INPUT", "That run serves another subject. Start a new run for each subject.")
    return row["subject"]


def ensure(
    tx: Tx, ledger: Ledger, actor: Actor, subject: str | None = None, parent: Run | None = None
) -> bool:
    """Open the actor's run, or reopen it if it has ended. True if it was not open."""
    run = check_name(actor.run, "run's id")
    row = find(tx, run)
    subject = subject_in(row, subject if subject is None else check_name(subject, "subject"))
    if row is None:
        data, root = {"subject": subject}, None
        if parent:
            data["parent"] = parent["id"]
            # One subject's records must not vouch for another's.
            root = root_of(parent) if subject == parent["subject"] else None
        seq = ledger.append(tx, actor, "run.started", None, data, notify=False)
        tx.run(
            "INSERT INTO runs (project, id, agent, who, subject, parent, root, seq, started_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                tx.project,
                run,
                actor.which,
                ledger.who(tx, actor),
                subject,
                data.get("parent"),
                root,
                seq,
                tx.now,
            ),
        )
    elif row["ended_at"] is not None:
        ledger.append(tx, actor, "run.resumed", None, {}, notify=False)
        tx.run("UPDATE runs SET ended_at = NULL WHERE project = ? AND id = ?", (tx.project, run))
    else:
        return False
    del tx.scratch["run", run]
    return True


def close(tx: Tx, ledger: Ledger, actor: Actor, run: str) -> None:
    sql = "UPDATE runs SET ended_at = ? WHERE project = ? AND id = ? AND ended_at IS NULL"
    tx.scratch.pop(("run", run), None)
    if tx.changed(sql, (tx.now, tx.project, run)):
        ledger.append(tx, actor._replace(run=run), "run.ended", None, {}, notify=False)


def view(tx: Tx, row: Row) -> RunView:
    wrote, last = tallies.of(tx, row["id"])
    shown: RunView = {
        "id": row["id"],
        "agent": row["agent"],
        "who": row["who"],
        "subject": row["subject"],
        "parent": row["parent"],
        "seq": row["seq"],
        "open": row["ended_at"] is None,
        "startedAt": iso(row["started_at"]),
        "endedAt": iso_or_none(row["ended_at"]),
        "wrote": [
            {"kind": kind, "count": wrote[kind]} for kind in sorted(wrote, key=lambda k: (-wrote[k], k))
        ],
    }
    if row["ended_at"] is None:
        shown["ageSeconds"] = (tx.now - row["started_at"]) // 1000
        if last is not None:
            shown["idleSeconds"] = (tx.now - last) // 1000
    return shown


class Runs:
    def __init__(self, store: Store, ledger: Ledger, actor: Callable[[], Actor]) -> None:
        self._store = store
        self._ledger = ledger
        self._actor = actor

    def list(
        self,
        *,
        agent: str | None = None,
        subject: str | None = None,
        since: str | None = None,
        open: bool = False,
        limit: int = 100,
        before: int = 2**62,
    ) -> builtins.list[RunView]:
        """Newest first; `since` is when they started. For the next page, pass the last one's `seq` as `before`."""
        equal = {name: value for name, value in (("agent", agent), ("subject", subject)) if value is not None}
        where = "".join(f" AND {name} = ?" for name in equal)
        if open:
            where += " AND ended_at IS NULL"
        with self._store.read() as tx:
            rows = tx.all(
                f"SELECT * FROM runs WHERE project = ? AND seq > ? AND seq < ?{where} ORDER BY seq DESC LIMIT ?",
                (tx.project, query.period(tx, since)[0], before, *equal.values(), limit),
            )
            return [view(tx, row) for row in rows]

    def latest(self) -> dict[str, RunView]:
        """Each agent that has ever had a run, with its newest."""
        sql = (
            "SELECT r.* FROM (SELECT agent, max(seq) AS seq FROM runs WHERE project = ? AND agent IS NOT NULL"
            " GROUP BY agent) AS newest CROSS JOIN runs r"
            " WHERE r.project = ? AND r.agent = newest.agent AND r.seq = newest.seq"
        )
        with self._store.read() as tx:
            return {row["agent"]: view(tx, row) for row in tx.all(sql, (tx.project, tx.project))}

    def show(self, id: str) -> RunView:
        with self._store.read() as tx:
            return view(tx, _get(tx, id))

    def timeline(self, id: str, *, after: int = 0, limit: int = 2**62) -> builtins.list[Event]:
        """Every event about a task, request, grant or operation, or in a run."""
        with self._store.read() as tx:
            return query.timeline(tx, check_name(id, "id"), after=after, limit=limit)

    def end(self, id: str, *, actor: Actor | None = None) -> RunView:
        """An agent may end its own run, and a person any."""
        actor = actor or self._actor()
        with self._store.write() as tx:
            row = _get(tx, id)
            if actor.which is None:
                self._ledger.require_person(tx, actor, "end any run")
            elif actor.which != row["agent"]:
                raise ForbiddenError("PERSON_REQUIRED", "Only a person may end another agent's run.")
            close(tx, self._ledger, actor, id)
            return view(tx, _get(tx, id))


def _get(tx: Tx, id: str) -> Run:
    if (row := find(tx, check_name(id, "run's id"))) is None:
        raise NotFoundError("NOT_FOUND", f"There is no run {visible(id)}. See `stayhand run list`.")
    return row
