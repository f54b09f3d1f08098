"""The workflow: one table of legal moves, and the gate that judges a move.

`judge` is a function of facts alone. The dry run and the real move gather the same facts and call it, so
they cannot disagree.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from stayhand.core.errors import ForbiddenError, RefusedError, StayhandError
from stayhand.core.text import is_hidden, visible
from stayhand.tasks.rows import State, Task


class Step(NamedTuple):
    to: State
    needs: str | None = None  # the text that must come with the move


TABLE: dict[str, dict[str, Step]] = {
    "DRAFT": {"submit": Step("READY"), "cancel": Step("CANCELED", "reason")},
    "READY": {"start": Step("IN_PROGRESS"), "cancel": Step("CANCELED", "reason")},
    "IN_PROGRESS": {
        "block": Step("BLOCKED", "reason"),
        "submit_review": Step("IN_REVIEW"),
        "complete": Step("DONE", "note"),
        "cancel": Step("CANCELED", "reason"),
    },
    "BLOCKED": {"unblock": Step("IN_PROGRESS")},
    "IN_REVIEW": {"approve": Step("DONE", "note"), "request_changes": Step("IN_PROGRESS", "feedback")},
    "DONE": {"reopen": Step("IN_PROGRESS", "reason")},
    "CANCELED": {},
}
ACTIONS = tuple(dict.fromkeys(action for moves in TABLE.values() for action in moves))
# Whoever makes one of these has worked on the task, and so cannot approve it.
WORK = ("start", "block", "unblock", "submit_review", "complete")


class Mover(NamedTuple):
    who: str
    which: str | None
    refusal: StayhandError | None = None  # why it cannot write here: its key, its role or a pause
    reviews: bool = False  # whether it is a person whose approval counts

    @property
    def name(self) -> str:
        return self.which or self.who


class Facts(NamedTuple):
    task: Task
    mover: Mover
    now: int
    over_limit: StayhandError | None = None  # an enforced limit that reopening would breach
    unproven: StayhandError | None = None  # why its proof does not hold for the tree as it is
    outdated: StayhandError | None = None  # why an approval may be of another text
    held_by: Task | None = None  # the ancestor that holds it back


def judge(facts: Facts, action: str, words: Mapping[str, str | None]) -> Step:
    """The step that the move takes. A refusal is raised, and the order of the checks is part of the contract."""
    task, mover = facts.task, facts.mover
    _check_names(mover)
    if action not in ACTIONS:
        raise RefusedError(
            "UNKNOWN_ACTION",
            f'"{visible(action[:60])}" is not an action. The actions are {", ".join(ACTIONS)}.',
        )
    if (step := TABLE[task.state].get(action)) is None:
        legal = ", ".join(TABLE[task.state]) or "none, as that state is final"
        raise RefusedError(
            "ILLEGAL_TRANSITION", f"{task.id} is {task.state}, so it cannot {action}. Legal moves: {legal}."
        )
    if step.needs and is_blank(words.get(step.needs)):
        raise RefusedError("MISSING_PROOF", f"To {action} {task.id}, give a {step.needs} that is not blank.")
    check_mover(mover)
    _check_review(task, mover, action, step)
    if facts.outdated:
        raise facts.outdated
    if mover.which is not None and task.holder != mover.name:
        check_unclaimed(task, facts.now)
    if action == "start" or step.to == "DONE":
        check_unblocked(task, facts.held_by)
    if step.to == "DONE" and task.open_children:
        raise RefusedError(
            "OPEN_CHILDREN",
            f"{task.id} has {task.open_children} open subtask(s). Finish or cancel them first: "
            f"stayhand task list --parent {task.id}",
        )
    if action == "reopen" and facts.over_limit:
        raise facts.over_limit
    if step.to == "DONE" and facts.unproven:
        raise facts.unproven
    return step


def is_blank(text: str | None) -> bool:
    return all(char.isspace() or is_hidden(char) for char in text or "")


def check_mover(mover: Mover) -> None:
    """What every write asks of whoever makes it."""
    _check_names(mover)
    if mover.refusal:
        raise mover.refusal


def check_unclaimed(task: Task, now: int) -> None:
    if task.lease_until is not None and task.lease_until > now:
        raise RefusedError(
            "ALREADY_CLAIMED",
            f"{task.id} is claimed by {task.holder} until its lease runs out. Claim another task, or, if the "
            f"claim is yours, renew it: stayhand task claim {task.id} --renew",
        )


def check_unblocked(task: Task, held_by: Task | None) -> None:
    if task.open_blockers:
        raise RefusedError("OPEN_BLOCKERS", f"{task.id} {_waits(task)}")
    if held_by is None:
        return
    part_of = f"{task.id} is part of {held_by.id}, which"
    if held_by.state == "DRAFT":
        raise RefusedError("PARENT_ON_HOLD", f"{part_of} is a draft. Wait until that is submitted.")
    if held_by.state == "CANCELED":
        raise RefusedError(
            "PARENT_ON_HOLD", f"{part_of} was canceled. Cancel it too, or give it another parent."
        )
    raise RefusedError("OPEN_BLOCKERS", f"{part_of} {_waits(held_by)}")


def _waits(task: Task) -> str:
    return (
        f"waits for {task.open_blockers} open task(s) among {', '.join(task.blockers)}. Finish those first."
    )


def _check_names(mover: Mover) -> None:
    if mover.which == mover.who:
        raise RefusedError(
            "WHO_IS_WHICH",
            f"The agent is named {mover.who}, like the person it acts for. Give the agent a name of its own.",
        )


def _check_review(task: Task, mover: Mover, action: str, step: Step) -> None:
    if action == "approve" and mover.which in task.workers:
        raise ForbiddenError(
            "SELF_APPROVAL", f"{mover.which} worked on {task.id}, so someone else must approve it."
        )
    # Canceling a checkpoint would release the tasks that wait for it, just as completing it would.
    if task.review and step.to in ("DONE", "CANCELED") and (action == "complete" or not mover.reviews):
        advice = "Wait for their answer." if action == "approve" else "Move it with submit_review."
        raise ForbiddenError("REVIEW_REQUIRED", f"Only a person's approval closes {task.id}. {advice}")
