"""The board: every operation on tasks that needs only the store.

It takes JSON and returns JSON, reads no file of the project's code and runs nothing, so it can be served over
HTTP. `local.Tasks` stands in front of it where the code is.
"""

from __future__ import annotations

import builtins
from typing import Any

from stayhand.core.errors import InputError, NotFoundError
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.tasks import editing, fields, moves, queue
from stayhand.tasks.context import is_open
from stayhand.tasks.moves import Site
from stayhand.tasks.proofs import evidence
from stayhand.tasks.reading import Reading
from stayhand.tasks.views import view


class Board(Reading):
    OPERATIONS = (
        *("add", "edit", "move", "claim", "park", "bind", "link", "record_proof"),
        *("list", "counts", "show", "ready", "guard", "proof_terms", "proof_standing", "of_session"),
        *("verifications", "verification", "timeline", "focus", "reflect", "summary", "end_run"),
    )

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
            return view(editing.add(self._context, tx, self._actor(actor), columns, **options))

    def edit(self, id: str, *, has_shell: bool = True, actor: Actor | None = None, **changes: Any) -> Json:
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
        site: Json | None = None,
        start: bool = False,
        actor: Actor | None = None,
    ) -> Json:
        """With `start`, a task that is waiting in the queue is started first. Both happen, or neither."""
        actor, words, seen = self._actor(actor), fields.words(note, reason, feedback), Site.of(site)
        with self._store.write() as tx:
            task = self._context.task(tx, id)
            if start and task.state == "READY":
                task = moves.apply(self._context, tx, actor, task, "start", {}, seen)
            elif start:
                task = queue.wake_if_answered(self._context, tx, actor, task)
            return view(moves.apply(self._context, tx, actor, task, fields.action(action), words, seen))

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

    def park(self, id: str, request: str, *, actor: Actor | None = None) -> Json:
        actor = self._actor(actor)
        with self._store.write() as tx:
            task = self._context.task(tx, id)
            words = fields.words(None, f"Waiting for {requests.get(tx, request)['id']}", None)
            task = moves.apply(self._context, tx, actor, task, "block", words, Site())
            return view(queue.wake_if_answered(self._context, tx, actor, task))

    def bind(self, *, site: Json, actor: Actor | None = None) -> builtins.list[str]:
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

    def record_proof(self, id: str, outcome: Json, *, actor: Actor | None = None) -> Json:
        """Keep the outcome of a proof. From a token's holder it is that holder's word, and is marked so."""
        actor = self._actor(actor)
        return self.witness_proof(id, outcome, reported=actor.who is not None, actor=actor)

    def witness_proof(self, id: str, outcome: Json, *, reported: bool = False, actor: Actor) -> Json:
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
