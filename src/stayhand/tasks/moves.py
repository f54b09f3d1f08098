"""Moving a task: gathering the facts for the gate, and what a move that it allows brings about."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.values import Json, check_name
from stayhand.inbox import requests
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import fields, reviews, waits, workflow
from stayhand.tasks.context import BoardContext, is_open
from stayhand.tasks.limits import growth, rules
from stayhand.tasks.proofs import evidence
from stayhand.tasks.rows import Task
from stayhand.tasks.workflow import Facts, Mover


class Site(NamedTuple):
    """A `sites.Seen`, checked: it may have come over the network."""

    worktree: str | None = None
    baseline: str | None = None
    tree: str | None = None
    elsewhere: bool = False

    @classmethod
    def of(cls, said: object) -> Site:
        said = {} if said is None else said
        if not isinstance(said, dict) or said.keys() - set(cls._fields):
            raise InputError("BAD_INPUT", f"A site has only {', '.join(cls._fields)}.")
        site = cls(**said)
        return cls(
            fields.optional(site.worktree, "worktree") and site.worktree,
            None if site.baseline is None else fields.commit(site.baseline),
            None if site.tree is None else check_name(site.tree, "tree's hash"),
            fields.flag(site.elsewhere, "elsewhere"),
        )


class Allowed(NamedTuple):
    task: Task  # as the move leaves it
    data: Json  # what its event says


def decide(
    context: BoardContext,
    tx: Tx,
    actor: Actor,
    task: Task,
    action: str,
    words: Mapping[str, str | None],
    site: Site,
) -> Allowed:
    """Judge a move, and work out its result. It writes nothing, so it is also the dry run."""
    mover = context.mover(tx, actor)
    breaches = growth.of_reopening(tx, context.config(), task) if action == "reopen" else []
    proof = (
        proof_standing(context, tx, task, site)
        if action in ("complete", "approve")
        else evidence.ProofStatus()
    )
    outdated = reviews.outdated(tx, task, mover, words.get("request")) if action == "approve" else None
    held_by = waits.Holds(tx).on_children_of(task.parent)
    facts = Facts(task, mover, tx.now, rules.refusal(breaches), proof.refusal, outdated, held_by)
    step = workflow.judge(facts, action, words)
    word = words.get(step.needs or "note") or task.last_word
    new = task._replace(state=step.to, review_request=None, waits_on=None, last_word=word)
    if mover.which is None and action in (
        "block",
        "unblock",
    ):  # a person directs the work, and does not take it
        new = new.released() if action == "unblock" else new
    elif action == "start" or (action in workflow.WORK and task.holder is None):
        new = taken(new, mover, actor, site, tx.now)
    elif action in workflow.WORK:
        new = _worked_on(new, mover)
    if action == "block":
        new = new._replace(waits_on=_awaited(context, tx, task, words["reason"] or ""))
    if action in ("reopen", "request_changes"):
        new = new.released()._replace(reworks=task.reworks + 1)
    if action == "reopen":
        new = new._replace(warnings=rules.warnings(breaches))
    if not new.pending:
        new = new.released()
    if step.to == "IN_REVIEW":  # the reviewer must be able to move it
        new = new._replace(lease_until=None)
    data: Json = {
        "action": action,
        "from": task.state,
        **{name: said for name, said in words.items() if said},
    }
    if new.baseline != task.baseline:
        data["baseline"] = new.baseline
    return Allowed(new, data | (proof.basis or {}))


def proof_standing(context: BoardContext, tx: Tx, task: Task, site: Site) -> evidence.ProofStatus:
    if task.proof and site.elsewhere and task.state == "IN_REVIEW":
        # A reviewer on another machine cannot see the tree, and approves the one that was handed in.
        return evidence.status(context, tx, task, evidence.last_tree(context, tx, task))
    rebased = task._replace(baseline=site.baseline) if site.tree and site.baseline else task
    return evidence.status(context, tx, rebased, site.tree)


def apply(
    context: BoardContext,
    tx: Tx,
    actor: Actor,
    task: Task,
    action: str,
    words: Mapping[str, str | None],
    site: Site,
) -> Task:
    new, data = decide(context, tx, actor, task, action, words, site)
    reviews.close(context, tx, actor, task, "once" if action == "approve" else "deny", new.last_word or "")
    if not new.pending:
        evidence.withdraw(context, tx, actor, task)
        context.withdraw(tx, actor, task.proof_request)
    if new.state == "IN_REVIEW":
        new = new._replace(review_request=reviews.ask(context, tx, actor, new, {"note": words.get("note")}))
    return context.commit(tx, actor, task, new, "task.moved", data)


def taken(task: Task, mover: Mover, actor: Actor, site: Site, now: int) -> Task:
    """The task in the mover's hands. Only its first start pins the baseline."""
    return _worked_on(task.released(), mover)._replace(
        holder=mover.name,
        holder_run=actor.run,
        held_since=now,
        worktree=site.worktree or task.worktree,
        baseline=task.baseline or site.baseline,
    )


def _worked_on(task: Task, mover: Mover) -> Task:
    return task._replace(workers=tuple(dict.fromkeys((*task.workers, mover.name))))


def _awaited(context: BoardContext, tx: Tx, task: Task, reason: str) -> str | None:
    """The request that a blocked task waits for: the one that its reason names, or else an open one about it.

    One about the task itself goes before a call of its session that once asked, and may have been given up.
    """
    named = [id for id in re.findall(r"\breq_[0-9a-f]{12}\b", reason)[:10] if requests.find(tx, id)]
    if named:  # as in "req_1 was denied, so I asked req_2"
        return str(next((id for id in named if is_open(tx, id)), named[0]))
    acceptances = [last["request"] for last in evidence.listing(context, tx, task.id, limit=1)]
    asked = (*acceptances, task.proof_request, task.waits_on)
    return next((request for request in asked if request and is_open(tx, request)), None)
