"""What a finished task's "done" rests on: `verify`'s merge, a command that passed, or a person's acceptance."""

from __future__ import annotations

from typing import Literal

from stayhand.record import query
from stayhand.store.base import Tx
from stayhand.tasks.context import BoardContext
from stayhand.tasks.proofs import evidence, patches
from stayhand.tasks.rows import Task
from stayhand.tasks.views import Completion

ACCEPTED = "accepted by a person, not proven"
Detail = Literal["figures", "excerpt", "diff"]  # how much is given of a command's patch


def of(context: BoardContext, tx: Tx, task: Task, detail: Detail) -> Completion | None:
    """None unless the task is DONE, and had something to pass."""
    event = query.latest(tx, "task.moved", task.id) if task.state == "DONE" and task.proof else None
    closing = event["data"] if event else {}
    basis = next((basis for basis in ("proof", "acceptance") if basis in closing), None)
    if basis is None:
        return None
    id = closing[basis]["verification"]
    found = evidence.brief(context, tx, id)
    patch = found["patch"]
    if patch and detail != "figures":
        patch = evidence.show(context, tx, id)["patch"]
    return {
        "basis": basis,
        "label": found["label"] if basis == "proof" else ACCEPTED,
        "verification": id,
        "reported": found["reported"],
        "flags": found["flags"],
        "patch": patches.excerpt(patch) if patch and detail == "excerpt" else patch,
    }
