"""A task as the store holds it, and the one way to write one, which keeps every count and queue true."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

from stayhand.core.hashes import blake2b
from stayhand.core.values import canonical
from stayhand.store.base import Row, Tx

State = Literal["DRAFT", "READY", "IN_PROGRESS", "BLOCKED", "IN_REVIEW", "DONE", "CANCELED"]
CLOSED = ("DONE", "CANCELED")


class Task(NamedTuple):
    id: str
    title: str
    state: State
    description: str = ""
    parent: str | None = None
    priority: int = 0
    labels: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    review: int = 0
    review_request: str | None = None
    proof: str | None = None  # "verify", or a command
    proof_request: str | None = None  # the request that must be approved before the proof may run
    tests: tuple[str, ...] = ()
    may_change: tuple[str, ...] = ()
    hidden_tests: tuple[str, ...] = ()  # their names, as `proofs.hidden` keeps them
    baseline: str | None = None
    worktree: str | None = None
    holder: str | None = None  # the agent, or else the person, whose hands it is in
    holder_run: str | None = None
    session: str | None = None  # the coding agent's session, once a hook has bound it
    held_since: int | None = None
    lease_until: int | None = None
    workers: tuple[str, ...] = ()
    waits_on: str | None = None  # the request whose answer puts it back in the queue
    last_word: str | None = None  # the latest note, reason, feedback or answer, for whoever takes it next
    reworks: int = 0
    warnings: tuple[str, ...] = ()
    created_by: str = ""
    created_at: int = 0
    updated_at: int = 0
    # The rest is derived.
    seq: int = 0
    depth: int = 0
    children: int = 0
    open_children: int = 0
    open_blockers: int = 0
    pending_below: int = 0

    @classmethod
    def of(cls, row: Row) -> Task:
        return cls._make(
            tuple(json.loads(row[name])) if name in _LISTS else row[name] for name in cls._fields
        )

    @property
    def pending(self) -> bool:
        return self.state not in CLOSED

    @property
    def queue_at(self) -> int | None:
        """When it is, or will be, free to claim. Started work returns when it is let go or its lease ends."""
        if self.open_blockers or self.open_children or self.state not in ("READY", "IN_PROGRESS"):
            return None
        return 0 if self.holder is None else self.lease_until

    def released(self) -> Task:
        return self._replace(holder=None, holder_run=None, session=None, held_since=None, lease_until=None)

    def digest(self) -> str:
        """What an event signs. Empty fields are left out, so that a later column keeps old digests true."""
        signed = {name: value for name, value in zip(_SIGNED, self, strict=False) if value}
        return blake2b(canonical(signed).encode(), digest_size=16).hexdigest()


class Descendant(NamedTuple):
    id: str
    parent: str
    depth: int
    children: int


_LISTS = frozenset(("labels", "blockers", "tests", "may_change", "hidden_tests", "workers", "warnings"))
_SIGNED = Task._fields[: Task._fields.index("seq")]
_COLUMNS = (*Task._fields, "queue_at")
_INSERT = f"INSERT INTO tasks (project, {', '.join(_COLUMNS)}) VALUES (?{', ?' * len(_COLUMNS)})"


def select(tx: Tx, where: str, params: Sequence[object] = ()) -> list[Task]:
    rows = tx.all(f"SELECT * FROM tasks WHERE project = ? AND {where}", (tx.project, *params))
    return [Task.of(row) for row in rows]


def find(tx: Tx, id: str) -> Task | None:
    return next(iter(select(tx, "id = ?", (id,))), None)


def lineage(tx: Tx, id: str | None) -> list[Task]:
    """A task and its ancestors, nearest first."""
    line: dict[str, Task] = {}
    while id is not None and id not in line and (task := find(tx, id)):
        line[id], id = task, task.parent
    return list(line.values())


def waiting_for(tx: Tx, blocker: str) -> list[Task]:
    rows = tx.all(
        "SELECT t.* FROM task_links l CROSS JOIN tasks t"
        " WHERE l.project = ? AND l.blocker = ? AND t.project = l.project AND t.id = l.task",
        (tx.project, blocker),
    )
    return [Task.of(row) for row in rows]


def below(tx: Tx, id: str) -> list[Descendant]:
    """Parents come before their children."""
    found: list[Descendant] = []
    parents, seen = [id], {id}
    sql = "SELECT id, depth, children FROM tasks WHERE project = ? AND parent = ?"
    while parents:
        for row in tx.all(sql, (tx.project, parent := parents.pop())):
            if row["id"] not in seen:
                seen.add(row["id"])
                found.append(Descendant(row["id"], parent, row["depth"], row["children"]))
                if row["children"]:
                    parents.append(row["id"])
    return found


def counts(tx: Tx) -> dict[str, int]:
    rows = tx.all("SELECT state, total FROM task_counts WHERE project = ?", (tx.project,))
    return {row["state"]: row["total"] for row in rows}


def pending(tx: Tx) -> int:
    return sum(total for state, total in counts(tx).items() if state not in CLOSED)


def save(tx: Tx, old: Task | None, new: Task) -> Task:
    """Store a new or changed task, and what follows from it for its ancestors and dependants."""
    if old is None or old.parent != new.parent:
        new = _reparent(tx, old, new)
    elif opened := new.pending - old.pending:
        _count_below(tx, new.parent, 0, opened, opened)
    if old is None or old.blockers != new.blockers:
        new = _relink(tx, old.blockers if old else (), new)
    if old is not None and (opened := new.pending - old.pending):
        for waiting in waiting_for(tx, new.id):
            _write(tx, waiting, waiting._replace(open_blockers=waiting.open_blockers + opened))
    if old is None or old.state != new.state:
        tx.many(
            "INSERT INTO task_counts (project, state, total) VALUES (?, ?, ?)"
            " ON CONFLICT (project, state) DO UPDATE SET total = task_counts.total + excluded.total",
            [(tx.project, task.state, change) for task, change in ((old, -1), (new, 1)) if task],
        )
    _write(tx, old, new)
    return new


def _reparent(tx: Tx, old: Task | None, new: Task) -> Task:
    if old is not None:
        _count_below(tx, old.parent, -1, -old.pending, -old.pending - old.pending_below)
    depth = _count_below(tx, new.parent, 1, new.pending, new.pending + new.pending_below)
    if new.children and depth != new.depth:
        tx.many(
            "UPDATE tasks SET depth = depth + ? WHERE project = ? AND id = ?",
            [(depth - new.depth, tx.project, each.id) for each in below(tx, new.id)],
        )
    return new._replace(depth=depth)


def _count_below(tx: Tx, parent: str | None, children: int, open_children: int, pending: int) -> int:
    """Add to a parent's counts and to its ancestors', and return the depth of its children."""
    line = lineage(tx, parent)
    for task in line:
        changed = task._replace(pending_below=task.pending_below + pending)
        if task.id == parent:
            changed = changed._replace(
                children=task.children + children, open_children=task.open_children + open_children
            )
        _write(tx, task, changed)
    return len(line)


def _relink(tx: Tx, former: tuple[str, ...], new: Task) -> Task:
    for sql, blockers in (
        ("DELETE FROM task_links WHERE project = ? AND blocker = ? AND task = ?", former),
        ("INSERT INTO task_links (project, blocker, task) VALUES (?, ?, ?)", new.blockers),
    ):
        if blockers:
            tx.many(sql, [(tx.project, blocker, new.id) for blocker in blockers])
    found = (find(tx, blocker) for blocker in new.blockers)
    return new._replace(open_blockers=sum(task.pending for task in found if task))


def _write(tx: Tx, old: Task | None, new: Task) -> None:
    values = _values(new)
    if old is None:
        tx.run(_INSERT, (tx.project, *values))
    elif changed := {
        c: now for c, was, now in zip(_COLUMNS, _values(old), values, strict=True) if was != now
    }:
        sets = ", ".join(f"{column} = ?" for column in changed)
        tx.run(
            f"UPDATE tasks SET {sets} WHERE project = ? AND id = ?", (*changed.values(), tx.project, new.id)
        )
    former, current = label_rows(old) if old else [], label_rows(new)
    if former != current:
        tx.many(
            "DELETE FROM task_labels WHERE project = ? AND label = ? AND seq = ?",
            [(tx.project, *row[:2]) for row in former],
        )
        tx.many(
            "INSERT INTO task_labels (project, label, seq, priority, queue_at) VALUES (?, ?, ?, ?, ?)",
            [(tx.project, *row) for row in current],
        )


def label_rows(task: Task) -> list[tuple[str, int, int, int | None]]:
    return [(label, task.seq, task.priority, task.queue_at) for label in task.labels]


def _values(task: Task) -> list[object]:
    return [*(canonical(value) if isinstance(value, tuple) else value for value in task), task.queue_at]
