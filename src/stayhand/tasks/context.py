"""What every operation on tasks shares: finding the task, vetting the actor, and signing the change."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping

from stayhand.core.config import Config
from stayhand.core.errors import ForbiddenError, NotFoundError, RefusedError
from stayhand.core.ids import ordered_id
from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.inbox.requests import Inbox, Question
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.store.base import Store, Tx
from stayhand.tasks import fields, rows, workflow
from stayhand.tasks.rows import Task
from stayhand.tasks.workflow import Mover

_STANDING_RUN = "shell"


def unknown_task(id: str, searched: Iterable[str]) -> NotFoundError:
    return NotFoundError(
        "UNKNOWN_TASK",
        f'There is no task "{visible(id[:80])}" in {" or ".join(searched)}. See `stayhand task list`.',
    )


class BoardContext:
    def __init__(
        self,
        name: str,
        store: Store,
        ledger: Ledger,
        inbox: Inbox,
        config: Callable[[], Config],
        actor: Callable[[str | None], Actor],
    ) -> None:
        self.name = name  # the project, as a refusal names it
        self.store, self.ledger, self.inbox, self.config, self.actor = store, ledger, inbox, config, actor

    def task(self, tx: Tx, id: object) -> Task:
        said = fields.text(id, "task's id")
        if (task := rows.find(tx, said)) is None:
            raise unknown_task(said, [self.name])
        return task

    def mover(self, tx: Tx, actor: Actor) -> Mover:
        try:
            signer = self.ledger.vet(tx, actor)
            if actor.which is None and actor.role == "viewer":
                raise ForbiddenError("ROLE_REQUIRED", "A viewer cannot change tasks. Ask an admin.")
            if actor.which is not None and {"*", actor.which} & set(json.loads(tx.head.paused)):
                raise RefusedError(
                    "AGENT_PAUSED", f"{actor.which} is paused. A person can run: stayhand resume"
                )
        except RefusedError as refusal:
            return Mover(self.ledger.who(tx, actor), actor.which, refusal)
        return Mover(signer.who, actor.which, reviews=actor.which is None and signer.role != "guest")

    def admit(self, tx: Tx, actor: Actor) -> Mover:
        workflow.check_mover(mover := self.mover(tx, actor))
        return mover

    def in_run(self, tx: Tx, actor: Actor) -> Actor:
        """Open the actor's run. An agent that brings none, as in a shell, has one that stands until it is ended."""
        if actor.run is None and actor.which is not None:
            standing = tx.value(
                "SELECT id AS value FROM runs WHERE project = ? AND agent = ? AND ended_at IS NULL"
                " AND id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
                (tx.project, actor.which, f"{_STANDING_RUN}_0", f"{_STANDING_RUN}_g"),
            )
            actor = actor._replace(run=standing or ordered_id(_STANDING_RUN))
        if actor.run is not None:
            runs.ensure(tx, self.ledger, actor)
        return actor

    def commit(
        self, tx: Tx, actor: Actor, old: Task | None, new: Task, kind: str, data: Mapping[str, object]
    ) -> Task:
        """Sign a change to a task, and store it."""
        new = new._replace(updated_at=tx.now)
        signed = {**data, "state": new.state, "digest": new.digest()}
        seq = self.ledger.append(tx, self.in_run(tx, actor), kind, new.id, signed)
        return rows.save(tx, old, new if old else new._replace(seq=seq))

    def question(self, tx: Tx, kind: str, agent: str | None, title: str, args: Json) -> Question:
        return Question(kind, agent, None, None, title, requests.hash_arguments(tx, None, title, args))

    def ask(self, tx: Tx, actor: Actor, question: Question, args: Json, why: str) -> str:
        return self.inbox.ask(
            tx,
            self.in_run(tx, actor),
            question,
            [{"rule": question.kind, "decision": "ask", "message": why, "firm": True}],
            {"args": args},
        )

    def withdraw(self, tx: Tx, actor: Actor, request: str | None) -> None:
        if request is not None and is_open(tx, request):
            self.inbox.withdraw(tx, self.in_run(tx, actor), request)

    def approver(self, tx: Tx, request: str, question: Question) -> str | None:
        """The person who signed an approval of exactly this question, if one did."""
        row = requests.find(tx, request)
        answers = self.inbox.answers(tx, row, question) if row else []
        return answers[-1]["who"] if answers and answers[-1]["data"]["answer"] != "deny" else None


def is_open(tx: Tx, request: str) -> bool:
    return (row := requests.find(tx, request)) is not None and row["state"] == "open"
