"""A task in review is a request in the inbox, which shows the task's text and is bound to it."""

from __future__ import annotations

from collections.abc import Mapping

from stayhand.core.errors import RefusedError
from stayhand.core.text import counted
from stayhand.core.values import Json
from stayhand.inbox import requests
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks.context import BoardContext
from stayhand.tasks.proofs import evidence, patches
from stayhand.tasks.rows import Task
from stayhand.tasks.workflow import Mover

KIND = "review"


def ask(context: BoardContext, tx: Tx, actor: Actor, task: Task, more: Mapping[str, object]) -> str:
    args = {"task": task.id, "title": task.title, "description": task.description, **more}
    for last in evidence.listing(context, tx, task.id, limit=1):
        args["verification"] = {
            name: last.get(name) for name in ("id", "decision", "label", "reason", "flags")
        }
        if last["patch"] and (patch := evidence.show(context, tx, last["id"])["patch"]):
            cut = patches.cut(patch)
            args["diff"] = patch["diff"] + (f"and {counted(cut, 'more line')}, not kept\n" if cut else "")
    args = {name: value for name, value in args.items() if value}
    why = "The task is in review. Approve to close it, or deny with a note to ask for changes."
    return context.ask(
        tx, actor, context.question(tx, KIND, actor.which, f"Review {task.id}", args), args, why
    )


def _shown(tx: Tx, task: Task) -> Json:
    """What the task's open request shows, if it has one."""
    request = requests.find(tx, task.review_request) if task.review_request else None
    held = requests.payload(tx, request) if request and request["state"] == "open" else None
    return held["args"] if held else {}


def renew(context: BoardContext, tx: Tx, actor: Actor, edited: Task, editor: str) -> str:
    """Withdraw the question about the text as it was, and ask about the text as it is."""
    before = _shown(tx, edited)
    context.withdraw(tx, actor, edited.review_request)
    editors = sorted({*before.get("editedBy", ()), editor})
    return ask(context, tx, actor, edited, {"note": before.get("note"), "editedBy": editors})


def outdated(tx: Tx, task: Task, mover: Mover, read: str | None) -> RefusedError | None:
    """Why an approval may be of another text than the task's. `read` is the request that it names."""
    if read is None:
        unseen = mover.which is None and any(
            name != mover.name for name in _shown(tx, task).get("editedBy", ())
        )
    else:
        unseen = read != task.review_request
    if not unseen:
        return None
    return RefusedError(
        "REVIEW_OUTDATED",
        f"{task.id} was changed after it was handed in. Read it again in {task.review_request}, and approve "
        "that request, or name it with --request.",
    )


def close(context: BoardContext, tx: Tx, actor: Actor, task: Task, answer: str, note: str) -> None:
    """A person's move out of review is their answer to its request. Anyone else's withdraws it."""
    if task.review_request and context.mover(tx, actor).reviews and _shown(tx, task):
        context.inbox.answer(tx, actor, task.review_request, answer, {"note": note[: requests.MAX_NOTE]})
        requests.collect(tx, task.review_request)
    context.withdraw(tx, actor, task.review_request)
