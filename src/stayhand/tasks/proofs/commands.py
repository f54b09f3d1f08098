"""A person's approval of a proof that an agent supplied."""

from __future__ import annotations

from stayhand.core.errors import RefusedError
from stayhand.inbox import requests
from stayhand.inbox.requests import Question
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks.context import BoardContext
from stayhand.tasks.rows import Task

KIND = "proof"


def _question(
    context: BoardContext, tx: Tx, agent: str | None, task: Task
) -> tuple[Question, dict[str, str | None]]:
    args = {"task": task.id, "command": task.proof}
    return context.question(tx, KIND, agent, f"Proof for {task.id}", args), args


def ask(context: BoardContext, tx: Tx, actor: Actor, task: Task) -> str:
    why = f"{actor.which} chose this proof for a task. If you approve, it runs with your rights."
    return context.ask(tx, actor, *_question(context, tx, actor.which, task), why)


def unapproved(context: BoardContext, tx: Tx, task: Task) -> RefusedError | None:
    """Why the task's proof may not run yet, if it may not."""
    if task.proof_request is None:
        return None
    row = requests.get(tx, task.proof_request)
    if context.approver(tx, row["id"], _question(context, tx, row["agent"], task)[0]):
        return None
    if row["state"] == "open":
        advice = f"Wait for the answer to {row['id']}."
    else:
        advice = f"{row['id']} was not approved, so a person must set another: stayhand task edit {task.id} --proof"
    return RefusedError(
        "PROOF_REQUIRED", f"The proof of {task.id} runs only once a person approves it. {advice}"
    )
