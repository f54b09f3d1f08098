"""The board: every operation on tasks that needs only the store.

It takes JSON and returns JSON, reads no file of the project's code and runs nothing, so it can be served over
HTTP. `local.Tasks` stands in front of it where the code is.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterable

from stayhand.core.errors import InputError, NotFoundError, RefusedError
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.record import query, runs
from stayhand.record.actors import Actor
from stayhand.record.events import Event
from stayhand.store.base import Tx
from stayhand.tasks import editing, fields, moves, queue, reports, rows
from stayhand.tasks.context import BoardContext, is_open
from stayhand.tasks.moves import Site
from stayhand.tasks.proofs import completions, evidence
from stayhand.tasks.proofs.evidence import Outcome
from stayhand.tasks.proofs.sites import Seen
from stayhand.tasks.rows import Task
from stayhand.tasks.views import Focus, Problem, ProofTerms, TaskView, Verdict, Verification, problem, view
from stayhand.tasks.waits import Holds
from stayhand.tasks.workflow import TABLE


class Board:
    OPERATIONS = (
        *("add", "edit", "move", "claim", "release", "park", "bind", "link", "record_proof"),
        *("list", "counts", "show", "ready", "guard", "proof_terms", "proof_standing", "of_session"),
        *("verifications", "verification", "timeline", "focus", "reflect", "summary", "end_run"),
    )

    def __init__(self, context: BoardContext) -> None:
        self._context = context
        self._store = context.store

    def _actor(self, actor: Actor | None) -> Actor:
        return actor or self._context.actor(None)

    def add(
        self,
        title: str,
        *,
        draft: bool = False,
        has_shell: bool = True,
        actor: Actor | None = None,
        **more: object,
    ) -> TaskView:
        """`has_shell` is false for a caller that could not run a command itself, whose proof needs approval."""
        columns = fields.columns({**more, "title": "" if title is None else title})
        options = {"draft": fields.flag(draft, "draft"), "has_shell": has_shell}
        with self._store.write() as tx:
            return view(editing.add(self._context, tx, self._actor(actor), columns, **options))

    def edit(
        self, id: str, *, has_shell: bool = True, actor: Actor | None = None, **changes: object
    ) -> TaskView:
        columns = fields.columns(changes)
        with self._store.write() as tx:
            task = self._context.task(tx, id)
            return view(
                editing.edit(self._context, tx, self._actor(actor), task, columns, has_shell=has_shell)
            )

    def move(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        request: str | None = None,
        site: Seen | None = None,
        start: bool = False,
        actor: Actor | None = None,
    ) -> TaskView:
        """With `start`, a task that is waiting in the queue is started first. Both happen, or neither."""
        actor, words, seen = self._actor(actor), fields.words(note, reason, feedback, request), Site.of(site)
        with self._store.write() as tx:
            task = self._context.task(tx, id)
            if start and task.state == "READY":
                task = moves.apply(self._context, tx, actor, task, "start", {}, seen)
            elif start:
                task = queue.wake_if_answered(self._context, tx, actor, task)
            task = moves.apply(self._context, tx, actor, task, fields.action(action), words, seen)
            return self._view(tx, task, "excerpt")

    def _view(self, tx: Tx, task: Task, detail: completions.Detail) -> TaskView:
        completion = completions.of(self._context, tx, task, detail)
        return {**view(task), "completion": completion} if completion else view(task)

    def claim(
        self,
        id: str | None = None,
        *,
        label: str | None = None,
        lease_seconds: float | None = None,
        renew: bool = False,
        site: Seen | None = None,
        actor: Actor | None = None,
    ) -> TaskView:
        actor, seen = self._actor(actor), Site.of(site)
        lease = queue.lease_ms(self._context)
        if lease_seconds is not None:
            lease = 1000 * fields.whole(lease_seconds, "The lease", 1, fields.MAX_LEASE_SECONDS)
        if id is not None and label is not None:
            raise InputError("BAD_INPUT", "Give a task's id or a label, not both.")
        with self._store.write() as tx:
            found = [self._context.task(tx, id)] if id is not None else self._ready(tx, label, 1)
            if not found:
                raise NotFoundError("QUEUE_EMPTY", "No task is ready. `stayhand summary` shows what waits.")
            return view(queue.claim(self._context, tx, actor, found[0], seen, lease, renew=renew))

    def release(self, id: str, *, actor: Actor | None = None) -> TaskView:
        with self._store.write() as tx:
            return view(queue.release(self._context, tx, self._actor(actor), self._context.task(tx, id)))

    def park(self, id: str, request: str, *, actor: Actor | None = None) -> TaskView:
        actor = self._actor(actor)
        with self._store.write() as tx:
            task = self._context.task(tx, id)
            words = fields.words(None, f"Waiting for {requests.get(tx, request)['id']}", None)
            task = moves.apply(self._context, tx, actor, task, "block", words, Site())
            return view(queue.wake_if_answered(self._context, tx, actor, task))

    def bind(self, *, site: Seen, actor: Actor | None = None) -> builtins.list[str]:
        """Tie the claims that the actor's session has just made to that session, and to its worktree."""
        actor, seen = self._actor(actor), Site.of(site)
        with self._store.read() as tx:
            if not queue.to_bind(self._context, tx, actor, seen):
                return []
        with self._store.write() as tx:
            self._context.admit(tx, actor)
            fresh = queue.to_bind(self._context, tx, actor, seen)
            return [queue.bind(self._context, tx, actor, task, seen).id for task in fresh]

    def link(
        self, request: str, *, worktree: str | None = None, actor: Actor | None = None
    ) -> builtins.list[str]:
        """Note that the session's tasks wait for a request, in case the agent parks them. It moves nothing."""
        actor = self._actor(actor)
        if not self.of_session(worktree=worktree, actor=actor):
            return []
        with self._store.write() as tx:
            self._context.admit(tx, actor)
            request = requests.get(tx, request)["id"]
            tasks = queue.of_session(self._context, tx, actor, worktree) if is_open(tx, request) else []
            for task in tasks:
                if task.waits_on != request:
                    waiting = task._replace(waits_on=request)
                    self._context.commit(tx, actor, task, waiting, "task.waiting", {"request": request})
            return [task.id for task in tasks]

    def record_proof(self, id: str, outcome: Outcome, *, actor: Actor | None = None) -> Verification:
        """Keep the outcome of a proof. From a token's holder it is that holder's word, and is marked so."""
        actor = self._actor(actor)
        return self.witness_proof(id, outcome, reported=actor.who is not None, actor=actor)

    def witness_proof(
        self, id: str, outcome: Outcome, *, reported: bool = False, actor: Actor
    ) -> Verification:
        """Keep the outcome of a proof that this process ran itself. Never served, as a client could not know."""
        with self._store.write() as tx:
            return evidence.record(
                self._context, tx, actor, self._context.task(tx, id), outcome, reported=reported
            )

    def end_run(self, *, actor: Actor | None = None) -> None:
        """Close the actor's own run, if a write has opened it."""
        actor = self._actor(actor)
        with self._store.read() as tx:
            row = runs.find(tx, actor.run) if actor.run else None
        if row is not None and row["agent"] == actor.which:
            with self._store.write() as tx:
                runs.close(tx, self._context.ledger, actor, row["id"])

    # The rest writes nothing

    def guard(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        request: str | None = None,
        site: Seen | None = None,
        which: str | None = None,
        connected: bool = False,
        actor: Actor | None = None,
    ) -> Verdict:
        """The verdict that `move` would give now, for the actor or for another agent of the same person."""
        actor, words = self._actor(actor), fields.words(note, reason, feedback, request)
        session = actor.run if connected else None
        if which is not None and which != actor.which:
            actor = actor._replace(which=which, run=None)
        with self._store.read() as tx:
            focus = reports.focus(self._context, tx, actor, session)
            try:
                task = self._context.task(tx, id)
                move = moves.decide(
                    self._context, tx, actor, task, fields.action(action), words, Site.of(site)
                )
                verdict: Verdict = {"verdict": "ALLOWED", "to": move.task.state, "focus": focus}
            except RefusedError as refusal:
                verdict = {
                    "verdict": "REFUSED",
                    "code": refusal.code,
                    "message": refusal.message,
                    "focus": focus,
                }
        return {**verdict, "notice": focus["notice"]} if "notice" in focus else verdict

    def obstacles(self, id: str, *, actor: Actor) -> dict[str, Problem]:
        """Each move from the task's state that would be refused whatever is said with it, and why.

        No file is looked at, so a proof counts for the tree that was handed in for review.
        """
        found = {}
        with self._store.read() as tx:
            task = self._context.task(tx, id)
            words = fields.words("note", "reason", "feedback", task.review_request)
            for action in TABLE[task.state]:
                try:
                    moves.decide(self._context, tx, actor, task, action, words, Site(elsewhere=True))
                except RefusedError as refusal:
                    found[action] = problem(refusal)
        return found

    def title(self, id: str) -> str:
        """The id itself, if there is no such task."""
        with self._store.read() as tx:
            return task.title if (task := rows.find(tx, id)) else id

    def linkable(self, linked: Iterable[str], limit: int) -> builtins.list[TaskView]:
        """What a form offers as a parent or a dependency: the tasks that are `linked`, and the newest open ones."""
        with self._store.read() as tx:
            states = (state for state in TABLE if state not in rows.CLOSED)
            where = "state = ? ORDER BY seq DESC LIMIT ?"
            newest = [task for state in states for task in rows.select(tx, where, (state, limit))]
            newest.sort(key=lambda task: -task.seq)
            found = [*(self._context.task(tx, id) for id in linked), *newest[:limit]]
            return [view(task) for task in dict.fromkeys(found)]

    def labels(self, limit: int) -> builtins.list[str]:
        with self._store.read() as tx:
            sql = "SELECT DISTINCT label FROM task_labels WHERE project = ? ORDER BY label LIMIT ?"
            return [row["label"] for row in tx.all(sql, (tx.project, limit))]

    def list(
        self,
        *,
        state: str | None = None,
        label: str | None = None,
        parent: str | None = None,
        agent: str | None = None,
        limit: int = 1000,
        before: int | None = None,
        actor: Actor | None = None,
    ) -> builtins.list[TaskView]:
        """Newest first. For the next page, pass the last one's `seq` as `before`."""
        with self._store.read() as tx:
            filters = {
                "state = ?": None if state is None else fields.state(state),
                "parent = ?": None if parent is None else self._context.task(tx, parent).id,
                "holder = ?": fields.optional(agent, "agent"),
                "EXISTS (SELECT 1 FROM task_labels l WHERE l.project = tasks.project AND l.label = ?"
                " AND l.seq = tasks.seq)": None if label is None else fields.label(label),
            }
            named = {clause: value for clause, value in filters.items() if value is not None}
            where = " AND ".join([*named, "seq < ? ORDER BY seq DESC LIMIT ?"])
            holds = Holds(tx)
            found = rows.select(tx, where, (*named.values(), *fields.page(limit, before)))
            return [{**self._view(tx, task, "figures"), "heldBy": _held_by(holds, task)} for task in found]

    def counts(self, *, actor: Actor | None = None) -> dict[str, int]:
        with self._store.read() as tx:
            return dict.fromkeys(TABLE, 0) | rows.counts(tx)

    def show(self, id: str, *, actor: Actor | None = None) -> TaskView:
        with self._store.read() as tx:
            task = self._context.task(tx, id)
            return {
                **self._view(tx, task, "diff"),
                "heldBy": _held_by(Holds(tx), task),
                "verifications": evidence.listing(self._context, tx, task.id, limit=20),
            }

    def ready(
        self, *, limit: int = 100, label: str | None = None, actor: Actor | None = None
    ) -> builtins.list[TaskView]:
        with self._store.read() as tx:
            return [view(task) for task in self._ready(tx, label, fields.page(limit)[1])]

    def _ready(self, tx: Tx, label: str | None, limit: int) -> builtins.list[Task]:
        return queue.ready(tx, None if label is None else fields.label(label), limit)

    def of_session(
        self, *, worktree: str | None = None, actor: Actor | None = None
    ) -> builtins.list[TaskView]:
        with self._store.read() as tx:
            return [view(task) for task in queue.of_session(self._context, tx, self._actor(actor), worktree)]

    def proof_terms(self, id: str, *, actor: Actor | None = None) -> ProofTerms:
        """The task, with the operator's settings for proofs, and `withheld`: why its proof may not run."""
        with self._store.read() as tx:
            task = self._context.task(tx, id)
            mover = self._context.mover(tx, self._actor(actor))
            withheld = mover.refusal or evidence.withheld(self._context, tx, task)
        return evidence.terms(self._context, task, withheld)

    def proof_standing(self, id: str, *, site: Seen, actor: Actor | None = None) -> str | None:
        """What the task still lacks for this tree, or None if its proof passed or a person accepted it."""
        with self._store.read() as tx:
            refusal = moves.proof_standing(
                self._context, tx, self._context.task(tx, id), Site.of(site)
            ).refusal
            return refusal.message if refusal else None

    def verifications(
        self,
        *,
        task: str | None = None,
        limit: int = 100,
        before: int | None = None,
        actor: Actor | None = None,
    ) -> builtins.list[Verification]:
        with self._store.read() as tx:
            of_task = None if task is None else self._context.task(tx, task).id
            before, limit = fields.page(limit, before)
            return evidence.listing(self._context, tx, of_task, limit, before)

    def verification(self, id: str, *, actor: Actor | None = None) -> Verification:
        with self._store.read() as tx:
            return evidence.show(self._context, tx, fields.text(id, "verification's id"))

    def timeline(
        self, id: str, *, after: int = 0, limit: int = fields.MAX_PAGE, actor: Actor | None = None
    ) -> builtins.list[Event]:
        after, limit = fields.page(limit, after)
        with self._store.read() as tx:
            return query.timeline(tx, fields.text(id, "id"), after=after, limit=limit)

    def focus(self, *, connected: bool = False, actor: Actor | None = None) -> Focus:
        """`connected` says that the actor's run is one that only the caller's connection could have opened."""
        actor = self._actor(actor)
        with self._store.read() as tx:
            return reports.focus(self._context, tx, actor, actor.run if connected else None)

    def reflect(self, *, hours: int | None = None, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.reflect(self._context, tx, hours)

    def summary(self, *, hours: int = 24, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.summary(self._context, tx, self._actor(actor), hours)


def _held_by(holds: Holds, task: Task) -> str | None:
    holder = holds.on_children_of(task.parent) if task.pending else None
    return holder.id if holder else None
