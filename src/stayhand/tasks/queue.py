"""The queue of work: what is ready, claims and their leases, and tasks parked on a question."""

from __future__ import annotations

from stayhand.core.errors import RefusedError
from stayhand.core.ids import iso, iso_or_none
from stayhand.inbox import requests
from stayhand.record import query
from stayhand.record.actors import Actor
from stayhand.store.base import Row, Tx
from stayhand.tasks import moves, rows, workflow
from stayhand.tasks.context import BoardContext, is_open
from stayhand.tasks.moves import Site
from stayhand.tasks.rows import Task
from stayhand.tasks.waits import Holds

LEASE_SECONDS = 3600
# A hook reports a claim as soon as it is made. An older one was made by some other session.
_JUST_CLAIMED_MS = 60_000
_QUEUED = "project = ? AND queue_at IS NOT NULL AND queue_at <= ?"


def ready(tx: Tx, label: str | None, limit: int) -> list[Task]:
    """Highest priority first, then oldest."""
    holds, most = Holds(tx), limit
    while True:  # read further for as long as tasks that an ancestor holds back fill the page
        queued = _queued(tx, label, most)
        free = [row for row in queued if not holds.on_children_of(row["parent"])]
        if len(free) >= limit or len(queued) < most:
            break
        most *= 8
    found = [Task.of(row) for row in free[:limit]]
    for task in _unparked(tx):
        is_free = _resumed(task).queue_at is not None and not holds.on_children_of(task.parent)
        if is_free and label in (None, *task.labels):
            found.append(task)
    return sorted(found, key=lambda task: (-task.priority, task.seq))[:limit]


def _queued(tx: Tx, label: str | None, limit: int) -> list[Row]:
    if label is None:
        sql = f"SELECT * FROM tasks WHERE {_QUEUED} ORDER BY priority DESC, seq LIMIT ?"
        return tx.all(sql, (tx.project, tx.now, limit))
    sql = (
        "SELECT t.* FROM task_labels l CROSS JOIN tasks t WHERE l.project = ? AND l.label = ?"
        " AND l.queue_at IS NOT NULL AND l.queue_at <= ? AND t.project = l.project AND t.seq = l.seq"
        " ORDER BY l.priority DESC, l.seq LIMIT ?"
    )
    return tx.all(sql, (tx.project, label, tx.now, limit))


def count_ready(tx: Tx) -> int:
    holds = Holds(tx)
    sql = f"SELECT parent, count(*) AS tasks FROM tasks WHERE {_QUEUED} GROUP BY parent"
    families = tx.all(sql, (tx.project, tx.now))
    return sum(row["tasks"] for row in families if not holds.on_children_of(row["parent"]))


def _unparked(tx: Tx) -> list[Task]:
    """Parked tasks whose question closed with no answer to wake them: it was withdrawn, or answered first."""
    waiting = rows.select(tx, "waits_on IS NOT NULL AND waits_on > ''")
    return [task for task in waiting if _is_answered(tx, task)]


def _is_answered(tx: Tx, task: Task) -> bool:
    return task.state == "BLOCKED" and task.waits_on is not None and not is_open(tx, task.waits_on)


def _resumed(task: Task) -> Task:
    return task.released()._replace(state="IN_PROGRESS", waits_on=None)


def wake(context: BoardContext, tx: Tx, actor: Actor, task: Task) -> Task:
    """The task's question is closed: if it was parked, it goes back in the queue."""
    data = {"request": task.waits_on}
    if task.state != "BLOCKED":
        return context.commit(tx, actor, task, task._replace(waits_on=None), "task.answered", data)
    row = requests.get(tx, task.waits_on or "")
    notes = [answer["data"]["note"] for answer in context.inbox.answers(tx, row) if answer["data"]["note"]]
    resumed = _resumed(task)._replace(last_word=" ".join([f"{row['id']} was {row['state']}.", *notes]))
    return context.commit(
        tx, actor, task, resumed, "task.moved", {"action": "unblock", "from": "BLOCKED", **data}
    )


def wake_if_answered(context: BoardContext, tx: Tx, actor: Actor, task: Task) -> Task:
    return wake(context, tx, actor, task) if _is_answered(tx, task) else task


def lease_ms(context: BoardContext) -> int:
    return int(context.config().tasks.get("lease_seconds", LEASE_SECONDS) * 1000)


def claim(
    context: BoardContext, tx: Tx, actor: Actor, task: Task, site: Site, lease: int, *, renew: bool
) -> Task:
    """Start the task if it is READY, and hold it until the lease runs out."""
    mover = context.admit(tx, actor)
    task = wake_if_answered(context, tx, actor, task)
    same_run = actor.run is not None and actor.run in (task.holder_run, task.session)
    if task.state != "IN_PROGRESS":
        task = new = moves.apply(context, tx, actor, task, "start", {}, site)
    elif task.holder == mover.name and same_run:
        new = task
    else:
        if task.holder != mover.name or not renew:
            workflow.check_unclaimed(task, tx.now)
        if task.holder not in (None, mover.name) and task.lease_until is None and actor.which is not None:
            raise RefusedError(
                "ALREADY_CLAIMED", f"{task.holder} is working on {task.id}. Claim another task."
            )
        workflow.check_unblocked(task, Holds(tx).on_children_of(task.parent))
        new = moves.taken(task, mover, actor, site, tx.now)
    new = new._replace(lease_until=tx.now + lease)
    return context.commit(tx, actor, task, new, "task.claimed", _claim_data(new))


def release(context: BoardContext, tx: Tx, actor: Actor, task: Task) -> Task:
    """Take a task out of its holder's hands. An agent may let go only of its own."""
    mover = context.admit(tx, actor)
    if task.holder is None:
        return task
    if task.holder != mover.name:
        context.ledger.require_person(tx, actor, "release a task that is in someone else's hands")
    return context.commit(tx, actor, task, task.released(), "task.released", {"holder": task.holder})


def _claim_data(task: Task) -> dict[str, str | None]:
    return {"worktree": task.worktree, "session": task.session, "until": iso_or_none(task.lease_until)}


def held_by(tx: Tx, holder: str, limit: int = 1000) -> list[Task]:
    return rows.select(tx, "holder = ? ORDER BY seq DESC LIMIT ?", (holder, limit))


def of_session(context: BoardContext, tx: Tx, actor: Actor, worktree: str | None) -> list[Task]:
    """A coding session's tasks in progress: those bound to it, and its agent's unbound ones in its worktree."""
    return [
        task
        for task in _in_progress(context, tx, actor)
        if actor.run in (task.session, task.holder_run)
        or (task.holder == actor.which and task.session is None and task.worktree == worktree)
    ]


def _in_progress(context: BoardContext, tx: Tx, actor: Actor) -> list[Task]:
    """A command in an agent's shell that names no agent counts as the person's, so theirs are looked at too."""
    holders = dict.fromkeys(filter(None, (actor.which, context.ledger.who(tx, actor))))
    return [task for holder in holders for task in held_by(tx, holder) if task.state == "IN_PROGRESS"]


def to_bind(context: BoardContext, tx: Tx, actor: Actor, site: Site) -> list[Task]:
    """The claims that a session has just made: those in its worktree or, failing that, its agent's newest."""
    fresh = [
        task
        for task in _in_progress(context, tx, actor)
        if task.session is None and tx.now - (task.held_since or 0) < _JUST_CLAIMED_MS
    ]
    own = sorted(
        (task for task in fresh if task.holder == actor.which), key=lambda task: task.held_since or 0
    )
    return [task for task in fresh if task.worktree == site.worktree] or own[-1:]


def bind(context: BoardContext, tx: Tx, actor: Actor, task: Task, site: Site) -> Task:
    new = task._replace(session=actor.run, worktree=site.worktree or task.worktree)
    # An MCP server in the main checkout pinned that checkout's commit, and the work is in another worktree.
    if new.worktree != task.worktree and _pinned_by_this_claim(tx, task):
        new = new._replace(baseline=site.baseline or task.baseline)
    return context.commit(tx, actor, task, new, "task.bound", {**_claim_data(new), "baseline": new.baseline})


def _pinned_by_this_claim(tx: Tx, task: Task) -> bool:
    pins = [event["time"] for event in query.timeline(tx, task.id) if event["data"].get("baseline")]
    return pins == [iso(task.held_since or 0)]
