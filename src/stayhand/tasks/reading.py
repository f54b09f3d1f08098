"""The half of the board that writes nothing."""

from __future__ import annotations

import builtins

from stayhand.core.errors import RefusedError
from stayhand.core.values import Json
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import fields, moves, queue, reports, rows
from stayhand.tasks.context import BoardContext
from stayhand.tasks.moves import Site
from stayhand.tasks.proofs import evidence
from stayhand.tasks.rows import Task
from stayhand.tasks.views import view
from stayhand.tasks.workflow import TABLE


class Reading:
    def __init__(self, context: BoardContext) -> None:
        self._context = context
        self._store = context.store

    def _actor(self, actor: Actor | None) -> Actor:
        return actor or self._context.actor(None)

    def guard(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        site: Json | None = None,
        which: str | None = None,
        connected: bool = False,
        actor: Actor | None = None,
    ) -> Json:
        """The verdict that `move` would give now, for the actor or for another agent of the same person."""
        actor, words = self._actor(actor), fields.words(note, reason, feedback)
        session = actor.run if connected else None
        if which is not None and which != actor.which:
            actor = actor._replace(which=which, run=None)
        with self._store.read() as tx:
            try:
                task = self._context.task(tx, id)
                allowed = moves.decide(
                    self._context, tx, actor, task, fields.action(action), words, Site.of(site)
                )
                verdict = {"verdict": "ALLOWED", "to": allowed.task.state}
            except RefusedError as refusal:
                verdict = {"verdict": "REFUSED", "code": refusal.code, "message": refusal.message}
            focus = reports.focus(self._context, tx, actor, session)
        return {**verdict, **({"notice": focus["notice"]} if "notice" in focus else {}), "focus": focus}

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
    ) -> builtins.list[Json]:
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
            return [
                view(task) for task in rows.select(tx, where, (*named.values(), *fields.page(limit, before)))
            ]

    def counts(self, *, actor: Actor | None = None) -> dict[str, int]:
        with self._store.read() as tx:
            return dict.fromkeys(TABLE, 0) | rows.counts(tx)

    def show(self, id: str, *, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            task = self._context.task(tx, id)
            return {**view(task), "verifications": evidence.listing(self._context, tx, task.id, limit=20)}

    def ready(
        self, *, limit: int = 100, label: str | None = None, actor: Actor | None = None
    ) -> builtins.list[Json]:
        with self._store.read() as tx:
            return [view(task) for task in self._ready(tx, label, fields.page(limit)[1])]

    def _ready(self, tx: Tx, label: str | None, limit: int) -> builtins.list[Task]:
        return queue.ready(tx, None if label is None else fields.label(label), limit)

    def of_session(self, *, worktree: str | None = None, actor: Actor | None = None) -> builtins.list[Json]:
        with self._store.read() as tx:
            return [view(task) for task in queue.of_session(self._context, tx, self._actor(actor), worktree)]

    def proof_terms(self, id: str, *, actor: Actor | None = None) -> Json:
        """The task, with the operator's settings for proofs, and `withheld`: why its proof may not run."""
        with self._store.read() as tx:
            task = self._context.task(tx, id)
            mover = self._context.mover(tx, self._actor(actor))
            withheld = mover.refusal or evidence.withheld(self._context, tx, task)
        settings = self._context.config().tasks if task.proof else {}
        return {**view(task), "settings": settings, "withheld": withheld and withheld.to_json()["error"]}

    def proof_standing(self, id: str, *, site: Json, actor: Actor | None = None) -> str | None:
        """What the task still lacks for this tree, or None if it is proven or accepted."""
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
    ) -> builtins.list[Json]:
        with self._store.read() as tx:
            of_task = None if task is None else self._context.task(tx, task).id
            before, limit = fields.page(limit, before)
            return evidence.listing(self._context, tx, of_task, limit, before)

    def verification(self, id: str, *, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return evidence.show(self._context, tx, fields.text(id, "verification's id"))

    def timeline(
        self, id: str, *, after: int = 0, limit: int = fields.MAX_PAGE, actor: Actor | None = None
    ) -> builtins.list[Json]:
        after, limit = fields.page(limit, after)
        with self._store.read() as tx:
            return runs.timeline(tx, fields.text(id, "id"), after=after, limit=limit)

    def focus(self, *, connected: bool = False, actor: Actor | None = None) -> Json:
        """`connected` says that the actor's run is one that only the caller's connection could have opened."""
        actor = self._actor(actor)
        with self._store.read() as tx:
            return reports.focus(self._context, tx, actor, actor.run if connected else None)

    def reflect(self, *, hours: int | None = None, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.reflect(self._context, tx, hours)

    def summary(self, *, hours: int = 24, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.summary(tx, self._actor(actor), hours)
