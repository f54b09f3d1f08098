"""Creating tasks and editing them. Neither changes an existing task's state."""

from __future__ import annotations

from stayhand.core.errors import InputError, RefusedError
from stayhand.core.ids import short_id
from stayhand.core.values import Json
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import fields, reviews, rows, waits
from stayhand.tasks.context import BoardContext
from stayhand.tasks.fields import FOR_VERIFY, VERIFY
from stayhand.tasks.limits import growth, rules
from stayhand.tasks.proofs import commands, evidence
from stayhand.tasks.rows import Task

MAX_DEPTH = 1000
# These only sort a task. Every other field is part of what a reviewer approves, and of what was done.
_FILING = {"labels", "priority"}


def add(context: BoardContext, tx: Tx, actor: Actor, columns: Json, *, draft: bool, has_shell: bool) -> Task:
    mover = context.admit(tx, actor)
    if "baseline" in columns:
        raise InputError("BAD_INPUT", "A task's baseline is pinned when it is started. Leave it out.")
    usual = _usual_proof(context)
    task = Task(
        id=short_id("tsk"),
        state="DRAFT" if draft else "READY",
        created_by=mover.name,
        created_at=tx.now,
        **{"proof": VERIFY if any(map(columns.get, FOR_VERIFY)) else usual, **columns},
    )
    if usual and task.proof is None:
        context.ledger.require_person(tx, actor, "add a task without the project's proof")
    if task.may_change or task.hidden_tests:
        context.ledger.require_person(tx, actor, "name the tests that may change, or hide tests")
    _check_shape(context, tx, None, task)
    task = task._replace(warnings=rules.warnings(growth.of_adding(tx, context.config(), task.parent)))
    task = _with_proof_request(context, tx, actor, task, has_shell)
    named = {
        name: getattr(task, name) for name in ("title", "parent", "blockers", "labels", "review", "warnings")
    }
    task = context.commit(tx, actor, None, task, "task.created", {name: v for name, v in named.items() if v})
    if task.parent and task.blockers:
        waits.check_acyclic(tx, task)
    return task


def edit(context: BoardContext, tx: Tx, actor: Actor, old: Task, columns: Json, *, has_shell: bool) -> Task:
    mover = context.admit(tx, actor)
    implied: Json = {"proof": VERIFY} if any(map(columns.get, FOR_VERIFY)) and old.proof is None else {}
    if columns.get("proof", VERIFY) != VERIFY:
        implied = dict.fromkeys(FOR_VERIFY, ())
    changes = {name: value for name, value in {**implied, **columns}.items() if value != getattr(old, name)}
    if not changes:
        return old
    new = old._replace(**changes)
    if weakening := _weakening(tx, old, new):
        context.ledger.require_person(tx, actor, weakening)
    if old.state == "DONE" and changes.keys() & {"proof", *FOR_VERIFY, "review", "baseline"}:
        raise RefusedError(
            "ILLEGAL_TRANSITION", f"{old.id} is DONE, so what it had to prove is settled. Reopen it first."
        )
    rewritten = bool(changes.keys() - _FILING)
    if rewritten and not old.pending:
        context.ledger.require_person(tx, actor, "rewrite a task that is finished")
    _check_shape(context, tx, old, new)
    if new.parent != old.parent:
        new = new._replace(warnings=rules.warnings(growth.of_moving(tx, context.config(), old, new.parent)))
    if changes.keys() & {"title", "description", "proof", *FOR_VERIFY, "baseline"}:
        evidence.withdraw(context, tx, actor, old)
    if new.proof != old.proof:
        context.withdraw(tx, actor, old.proof_request)
        new = _with_proof_request(context, tx, actor, new._replace(proof_request=None), has_shell)
    if rewritten and new.state == "IN_REVIEW":
        new = new._replace(review_request=reviews.renew(context, tx, actor, new, mover.name))
    # A description or a command may be long or hold a secret, and an event can never be erased.
    told = {name: value for name, value in changes.items() if name not in ("description", "proof")}
    new = context.commit(tx, actor, old, new, "task.edited", {"changed": sorted(changes), **told})
    if new.parent != old.parent or set(new.blockers) - set(old.blockers):
        waits.check_acyclic(tx, new)
    return new


def _usual_proof(context: BoardContext) -> str | None:
    return fields.proof(context.config().tasks.get("proof", fields.NO_PROOF))


def _with_proof_request(context: BoardContext, tx: Tx, actor: Actor, task: Task, has_shell: bool) -> Task:
    """Ask a person about an agent's proof if it replaces the project's, or would lend the agent a shell."""
    usual = _usual_proof(context)
    if actor.which is None or task.proof in (None, usual):
        return task
    if usual is None and (task.proof == VERIFY or (has_shell and actor.who is None)):
        return task
    return task._replace(proof_request=commands.ask(context, tx, actor, task))


def _weakening(tx: Tx, old: Task, new: Task) -> str | None:
    """What only a person may do about this edit, if it takes a check away."""
    if (old.proof and new.proof != old.proof) or set(old.tests) - set(new.tests):
        return "remove or change a task's proof"
    if (new.may_change, new.hidden_tests) != (old.may_change, old.hidden_tests):
        return "name the tests that may change, or hide tests"
    if new.baseline != old.baseline:
        return "move a task's baseline"
    if old.review and not new.review:
        return "take a task's review away"
    if waits.escapes_review(tx, old, new):
        return "release a task from a review that it waits for"
    return None


def _check_shape(context: BoardContext, tx: Tx, old: Task | None, new: Task) -> None:
    if (new.tests or new.may_change or new.hidden_tests) and new.proof != VERIFY:
        raise InputError(
            "BAD_INPUT", "Only the proof `verify` takes tests. Name them in the command instead."
        )
    for blocker in new.blockers:
        context.task(tx, blocker)
    if new.parent is not None and (old is None or new.parent != old.parent):
        below = rows.below(tx, new.id) if new.children else []
        if new.parent in (new.id, *(each.id for each in below)):
            raise waits.cycle(new.id, new.parent)
        height = max((each.depth for each in below), default=new.depth) - new.depth
        if context.task(tx, new.parent).depth + 1 + height > MAX_DEPTH:
            raise InputError("TOO_LARGE", f"Tasks nest at most {MAX_DEPTH:,} levels deep. Flatten the plan.")
