"""The board: every operation on tasks that needs only the store.

It takes JSON and returns JSON, reads no file of the project's code and runs nothing, so it can be served over
HTTP. `local.Tasks` stands in front of it where the code is.
"""

from __future__ import annotations

import builtins
from typing import Any

from stayhand.core.errors import InputError, NotFoundError, RefusedError
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import editing, fields, moves, queue, reports, rows
from stayhand.tasks.desk import Desk, is_open
from stayhand.tasks.moves import Site
from stayhand.tasks.proofs import evidence
from stayhand.tasks.rows import Task
from stayhand.tasks.views import view
from stayhand.tasks.workflow import TABLE


class Board:
    OPERATIONS = (
        *("add", "edit", "move", "claim", "park", "bind", "link", "record_proof"),
        *("list", "counts", "show", "ready", "guard", "proof_terms", "proof_standing", "of_session"),
        *("verifications", "verification", "timeline", "focus", "reflect", "summary", "end_run"),
    )

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._store = desk.store

    def _actor(self, actor: Actor | None) -> Actor:
        return actor or self._desk.actor()

    # Writing

    def add(
        self,
        title: str,
        *,
        draft: bool = False,
        has_shell: bool = True,
        actor: Actor | None = None,
        **more: Any,
    ) -> Json:
        """`has_shell` is false for a caller that could not run a command itself, whose proof needs approval."""
        columns = fields.columns({**more, "title": "" if title is None else title})
        options = {"draft": fields.flag(draft, "draft"), "has_shell": has_shell}
        with self._store.write() as tx:
            return view(editing.add(self._desk, tx, self._actor(actor), columns, **options))

    def edit(self, id: str, *, has_shell: bool = True, actor: Actor | None = None, **changes: Any) -> Json:
        columns = fields.columns(changes)
        with self._store.write() as tx:
            task = self._desk.task(tx, id)
            return view(editing.edit(self._desk, tx, self._actor(actor), task, columns, has_shell=has_shell))

    def move(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        site: Json | None = None,
        start: bool = False,
        actor: Actor | None = None,
    ) -> Json:
        """With `start`, a READY task is started first; if only its proof then stops the move, it stays started."""
        actor, words, seen = self._actor(actor), fields.words(note, reason, feedback), Site.of(site)
        action, unproven = fields.text(action, "action"), None
        with self._store.write() as tx:
            task = self._desk.task(tx, id)
            starts = start and task.state == "READY"
            if starts:
                task = moves.apply(self._desk, tx, actor, task, "start", {}, seen)
            try:
                task = moves.apply(self._desk, tx, actor, task, action, words, seen)
            except RefusedError as refusal:
                if not starts or refusal.code != "PROOF_REQUIRED":
                    raise
                unproven = refusal
        if unproven:
            raise unproven
        return view(task)

    def claim(
        self,
        id: str | None = None,
        *,
        label: str | None = None,
        lease_seconds: float | None = None,
        renew: bool = False,
        site: Json | None = None,
        actor: Actor | None = None,
    ) -> Json:
        actor, seen = self._actor(actor), Site.of(site)
        lease = queue.lease_ms(self._desk)
        if lease_seconds is not None:
            lease = 1000 * fields.whole(lease_seconds, "The lease", 1, fields.MAX_LEASE_SECONDS)
        if id is not None and label is not None:
            raise InputError("BAD_INPUT", "Give a task's id or a label, not both.")
        with self._store.write() as tx:
            found = [self._desk.task(tx, id)] if id is not None else self._ready(tx, label, 1)
            if not found:
                raise NotFoundError("QUEUE_EMPTY", "No task is ready. `stayhand summary` shows what waits.")
            return view(queue.claim(self._desk, tx, actor, found[0], seen, lease, renew=renew))

    def park(self, id: str, request: str, *, actor: Actor | None = None) -> Json:
        actor = self._actor(actor)
        with self._store.write() as tx:
            task = self._desk.task(tx, id)
            words = fields.words(None, f"Waiting for {requests.get(tx, request)['id']}", None)
            task = moves.apply(self._desk, tx, actor, task, "block", words, Site())
            return view(queue.wake_if_answered(self._desk, tx, actor, task))

    def bind(self, *, site: Json, actor: Actor | None = None) -> builtins.list[str]:
        """Tie the claims that the actor's session has just made to that session, and to its worktree."""
        actor, seen = self._actor(actor), Site.of(site)
        with self._store.read() as tx:
            if not queue.to_bind(self._desk, tx, actor, seen):
                return []
        with self._store.write() as tx:
            self._desk.admit(tx, actor)
            fresh = queue.to_bind(self._desk, tx, actor, seen)
            return [queue.bind(self._desk, tx, actor, task, seen).id for task in fresh]

    def link(
        self, request: str, *, worktree: str | None = None, actor: Actor | None = None
    ) -> builtins.list[str]:
        """Note that the session's tasks wait for a request, in case the agent parks them. It moves nothing."""
        actor = self._actor(actor)
        if not self.of_session(worktree=worktree, actor=actor):
            return []
        with self._store.write() as tx:
            self._desk.admit(tx, actor)
            request = requests.get(tx, request)["id"]
            tasks = queue.of_session(self._desk, tx, actor, worktree) if is_open(tx, request) else []
            for task in tasks:
                if task.waits_on != request:
                    waiting = task._replace(waits_on=request)
                    self._desk.commit(tx, actor, task, waiting, "task.waiting", {"request": request})
            return [task.id for task in tasks]

    def record_proof(self, id: str, outcome: Json, *, actor: Actor | None = None) -> Json:
        """Keep the outcome of a proof. From a token's holder it is that holder's word, and is marked so."""
        actor = self._actor(actor)
        return self.witness_proof(id, outcome, reported=actor.who is not None, actor=actor)

    def witness_proof(self, id: str, outcome: Json, *, reported: bool = False, actor: Actor) -> Json:
        """Keep the outcome of a proof that this process ran itself. Never served, as a client could not know."""
        with self._store.write() as tx:
            return evidence.record(self._desk, tx, actor, self._desk.task(tx, id), outcome, reported=reported)

    def end_run(self, *, actor: Actor | None = None) -> None:
        """Close the actor's own run, if a write has opened it."""
        actor = self._actor(actor)
        with self._store.read() as tx:
            row = runs.find(tx, actor.run) if actor.run else None
        if row is not None and row["agent"] == actor.which:
            with self._store.write() as tx:
                runs.close(tx, self._desk.ledger, actor, row["id"])

    # Reading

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
                task = self._desk.task(tx, id)
                allowed = moves.decide(
                    self._desk, tx, actor, task, fields.text(action, "action"), words, Site.of(site)
                )
                verdict = {"verdict": "ALLOWED", "to": allowed.task.state}
            except RefusedError as refusal:
                verdict = {"verdict": "REFUSED", "code": refusal.code, "message": refusal.message}
            focus = reports.focus(self._desk, tx, actor, session)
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
                "parent = ?": None if parent is None else self._desk.task(tx, parent).id,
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
            task = self._desk.task(tx, id)
            return {**view(task), "verifications": evidence.listing(self._desk, tx, task.id, 2**62, 20)}

    def ready(
        self, *, limit: int = 100, label: str | None = None, actor: Actor | None = None
    ) -> builtins.list[Json]:
        with self._store.read() as tx:
            return [view(task) for task in self._ready(tx, label, fields.page(limit)[1])]

    def _ready(self, tx: Tx, label: str | None, limit: int) -> builtins.list[Task]:
        return queue.ready(tx, None if label is None else fields.label(label), limit)

    def of_session(self, *, worktree: str | None = None, actor: Actor | None = None) -> builtins.list[Json]:
        with self._store.read() as tx:
            return [view(task) for task in queue.of_session(self._desk, tx, self._actor(actor), worktree)]

    def proof_terms(self, id: str, *, actor: Actor | None = None) -> Json:
        """The task, with the operator's settings for proofs, and `withheld`: why its proof may not run."""
        with self._store.read() as tx:
            task = self._desk.task(tx, id)
            mover = self._desk.mover(tx, self._actor(actor))
            withheld = mover.refusal or evidence.withheld(self._desk, tx, task)
        settings = self._desk.config().tasks if task.proof else {}
        return {**view(task), "settings": settings, "withheld": withheld and withheld.to_json()["error"]}

    def proof_standing(self, id: str, *, site: Json, actor: Actor | None = None) -> str | None:
        """What the task still lacks for this tree, or None if it is proven or accepted."""
        with self._store.read() as tx:
            refusal = moves.proof_standing(self._desk, tx, self._desk.task(tx, id), Site.of(site)).refusal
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
            of_task = None if task is None else self._desk.task(tx, task).id
            return evidence.listing(self._desk, tx, of_task, *fields.page(limit, before))

    def verification(self, id: str, *, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return evidence.show(self._desk, tx, fields.text(id, "verification's id"))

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
            return reports.focus(self._desk, tx, actor, actor.run if connected else None)

    def reflect(self, *, hours: int | None = None, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.reflect(self._desk, tx, hours)

    def summary(self, *, hours: int = 24, actor: Actor | None = None) -> Json:
        with self._store.read() as tx:
            return reports.summary(tx, self._actor(actor), hours)
