"""Checking the task tables against the verified events, for `record verify`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.core.text import visible
from stayhand.core.values import canonical
from stayhand.record.events import Event
from stayhand.store.base import Tx
from stayhand.tasks import rows
from stayhand.tasks.limits import book
from stayhand.tasks.proofs import evidence
from stayhand.tasks.rows import Task
from stayhand.tasks.workflow import TABLE

_STATES = {state: state for state in TABLE}  # so that a million events share seven strings


class _Signed(NamedTuple):
    state: str
    digest: str
    seq: int  # of its first event


class TaskAuditor:
    """Remembers the last signed state of each task, so its memory grows with tasks and not with events."""

    def __init__(self) -> None:
        self._tasks: dict[str, _Signed] = {}
        self._limits: dict[str, str] = {}
        self._reports: dict[str, tuple[object, ...]] = {}
        self._illegal: str | None = None

    def see(self, event: Event) -> None:
        kind, id, data = event["kind"], event["about"] or "", event["data"]
        if id == book.ABOUT and kind.startswith("limits."):
            self._limits[str(data.get("scope"))] = canonical(data.get("terms"))
        elif kind == evidence.EVENT:
            self._reports[str(data.get("verification"))] = (
                id,
                data.get("tree"),
                event["seq"],
                data.get("report"),
            )
        elif kind.startswith("task."):
            before, state = self._tasks.get(id), _STATES.get(str(data.get("state")), "")
            if before is None:
                legal = kind == "task.created" and state in ("DRAFT", "READY")
            elif kind == "task.moved":
                step = TABLE.get(before.state, {}).get(str(data.get("action")))
                legal = step is not None and step.to == state
            else:
                legal = state == before.state
            if not legal:
                self._illegal = (
                    self._illegal or f"Event {event['seq']} moves {id} in a way that the workflow forbids."
                )
            self._tasks[id] = _Signed(state, str(data.get("digest")), before.seq if before else event["seq"])

    def problem(self, tx: Tx) -> str | None:
        try:
            found = self._illegal or next(self._problems(tx), None)
        except (ValueError, TypeError):
            found = "A task's row is malformed, so it was edited."
        return found and visible(found)

    def _problems(self, tx: Tx) -> Iterator[str]:
        parents: dict[str, str | None] = {}
        depths: dict[str, int] = {}
        for task, _ in _stored(tx):
            if (signed := self._tasks.get(task.id)) is None:
                yield f"Task {task.id} is in the store, but no event created it."
            elif task.state != signed.state:
                yield f"Task {task.id} is {task.state} in the store, but its events say {signed.state}."
            elif (task.digest(), task.seq) != (signed.digest, signed.seq):
                yield f"Task {task.id} differs from what its last event signed, so it was edited."
            parents[task.id], depths[task.id] = task.parent, task.depth
        for id in self._tasks.keys() - parents.keys():
            yield f"Task {id} is in the record, but missing from the store."
        yield from self._derived(tx, parents, depths)
        stored = tx.all("SELECT scope, terms FROM task_limits WHERE project = ?", (tx.project,))
        if {row["scope"]: row["terms"] for row in stored} != {
            s: t for s, t in self._limits.items() if t != "{}"
        }:
            yield "The limits in the store differ from those that the events set."
        for row in tx.stream("SELECT * FROM verifications WHERE project = ?", (tx.project,)):
            report = evidence.digest(row["reason"], row["next_steps"], row["report"])
            if self._reports.pop(row["id"], None) != (row["task"], row["tree"], row["seq"], report):
                yield f"The verification {row['id']} differs from its event, so it was edited."
        for id in self._reports:
            yield f"The verification {id} is in the record, but missing from the store."

    def _derived(self, tx: Tx, parents: dict[str, str | None], depths: dict[str, int]) -> Iterator[str]:
        """The gate trusts the counts and the indexes, so they must follow from what was signed."""

        def pending(id: str) -> bool:
            return id in self._tasks and self._tasks[id].state not in rows.CLOSED

        children = Counter(parents.values())
        open_children = Counter(parent for id, parent in parents.items() if pending(id))
        below: Counter[str | None] = Counter()
        for id in sorted(parents, key=lambda id: -depths[id]):
            below[parents[id]] += below[id] + pending(id)
        # Sums of hashes compare two sets of rows without holding either.
        links = labels = 0
        for task, queue_at in _stored(tx):
            due = task._replace(
                depth=0 if task.parent is None else depths.get(task.parent, -2) + 1,
                children=children[task.id],
                open_children=open_children[task.id],
                open_blockers=sum(map(pending, task.blockers)),
                pending_below=below[task.id],
            )
            if (task, queue_at) != (due, due.queue_at):
                yield f"The counts of task {task.id} differ from what the events say."
            links += sum(hash(repr((blocker, task.id))) for blocker in task.blockers)
            labels += sum(hash(repr(row)) for row in rows.label_rows(task))
        for table, columns, total in (
            ("task_links", ("blocker", "task"), links),
            ("task_labels", ("label", "seq", "priority", "queue_at"), labels),
        ):
            found = tx.stream(f"SELECT * FROM {table} WHERE project = ?", (tx.project,))
            if sum(hash(repr(tuple(row[name] for name in columns))) for row in found) != total:
                yield f"The table {table} differs from what the events say."
        if Counter(rows.counts(tx)) != Counter(signed.state for signed in self._tasks.values()):
            yield "The count of tasks in each state differs from what the events say."


def _stored(tx: Tx) -> Iterator[tuple[Task, int | None]]:
    for row in tx.stream("SELECT * FROM tasks WHERE project = ?", (tx.project,)):
        yield Task.of(row), row["queue_at"]
