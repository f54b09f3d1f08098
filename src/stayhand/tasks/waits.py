"""Who waits for whom: a task for its dependencies, a parent for its children, and a subtree for its top.

A dependency that is inside the task's own subtree holds back the task alone, or it would wait for itself.
"""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from stayhand.core.errors import RefusedError
from stayhand.store.base import Tx
from stayhand.tasks import rows
from stayhand.tasks.rows import Task


class Holds:
    """Finds the ancestor that holds a task back. It remembers its answers, so it serves one reading only."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._found: dict[str | None, Task | None] = {None: None}

    def on_children_of(self, parent: str | None) -> Task | None:
        passed, holder = [], None
        while parent not in self._found and (task := rows.find(self._tx, parent or "")):
            passed.append(parent)
            self._found[parent] = None
            if task.state in ("DRAFT", "CANCELED") or outer_blockers(self._tx, task):
                holder = task
                break
            parent = task.parent
        holder = holder or self._found.get(parent)
        self._found.update(dict.fromkeys(passed, holder))
        return holder


def outer_blockers(tx: Tx, task: Task) -> list[Task]:
    """The open dependencies that the task's descendants wait for too."""
    lines = [rows.lineage(tx, id) for id in task.blockers] if task.open_blockers else []
    return [line[0] for line in lines if line and line[0].pending and not _passes(line, task)]


def _passes(line: list[Task], task: Task) -> bool:
    return any(each.id == task.id for each in line)


def escapes_review(tx: Tx, old: Task, new: Task) -> bool:
    """Whether an edit would let any task go on without a review that it waits for."""
    if old.review and old.pending and old.parent not in (None, new.parent):
        return True  # its parent would no longer wait for it
    before, after = _checkpoints(tx, old), _checkpoints(tx, new)
    # A checkpoint that is moved into the phase that waits for it would no longer hold that phase's subtasks.
    moved_in = new.parent != old.parent and any(_passes(rows.lineage(tx, id), old) for id in after - before)
    return moved_in or bool(before - after)


def _checkpoints(tx: Tx, task: Task) -> set[str]:
    """The open reviews that a task waits for, itself or through an ancestor."""
    own = (rows.find(tx, id) for id in task.blockers)
    inherited = (each for ancestor in rows.lineage(tx, task.parent) for each in outer_blockers(tx, ancestor))
    return {each.id for each in (*own, *inherited) if each and each.review and each.pending}


def check_acyclic(tx: Tx, task: Task) -> None:
    """Refuse a circle of waiting that the task, as it is stored, or one of its descendants leads to."""
    waiters: dict[str, list[str]] = {}
    frontier = [task.id, *(each.id for each in rows.below(tx, task.id))]
    while frontier:
        if (id := frontier.pop()) not in waiters:
            waiters[id] = _waiting_for(tx, id)
            frontier += waiters[id]
    try:
        TopologicalSorter(waiters).prepare()
    except CycleError as error:
        raise cycle(*error.args[1][:2]) from None


def _waiting_for(tx: Tx, id: str) -> list[str]:
    found = [task.parent for task in rows.select(tx, "id = ?", (id,)) if task.parent]
    for task in rows.waiting_for(tx, id):
        found.append(task.id)
        if task.children and not _passes(rows.lineage(tx, id), task):
            found += [each.id for each in rows.below(tx, task.id)]
    return found


def cycle(one: str, other: str) -> RefusedError:
    return RefusedError(
        "CYCLE",
        f"{one} and {other} would wait for each other: a task waits for its dependencies and for those of its "
        "ancestors, and a parent for its children. Drop one of the links.",
    )
