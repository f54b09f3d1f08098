"""What a person's answer in the inbox does to tasks. It runs in the answer's own transaction."""

from __future__ import annotations

from stayhand.inbox import requests
from stayhand.inbox.views import RequestView
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import moves, queue, reviews, rows
from stayhand.tasks.context import BoardContext
from stayhand.tasks.moves import Site
from stayhand.tasks.proofs import commands, evidence


def on_decided(context: BoardContext, root: str, tx: Tx, actor: Actor, request: RequestView) -> None:
    """A refusal of the move that a review's answer stands for undoes the answer too."""
    if request["kind"] in (reviews.KIND, commands.KIND, evidence.KIND):
        requests.collect(tx, request["id"])
    if request["kind"] == reviews.KIND:
        for task in rows.select(tx, "state = 'IN_REVIEW' AND review_request = ?", (request["id"],)):
            if request["state"] == "approved":
                action, words = "approve", {"note": request["note"] or "Approved in the inbox."}
            else:
                action, words = "request_changes", {"feedback": request["note"] or "Denied in the inbox."}
            site = Site()
            if task.proof and action == "approve":
                from stayhand.tasks.proofs.sites import as_it_stands

                site = Site.of(as_it_stands(root, evidence.terms(context, task, None)))
            moves.apply(context, tx, actor, task, action, {**words, "request": request["id"]}, site)
    for task in rows.select(tx, "waits_on = ?", (request["id"],)):
        queue.wake(context, tx, actor, task)
