"""The task board and the limits, for a token's holder. A write that is sent twice is done once."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from stayhand.core.errors import ForbiddenError, InputError, NotFoundError
from stayhand.core.values import Json
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.remote.server import shapes, transaction
from stayhand.remote.server.transaction import JoinedStore
from stayhand.store.base import Store, Tx


def answer(store: Store, part_on: Callable[[Store], Any], actor: Actor, method: str, body: bytes) -> Any:
    """Do one of the `OPERATIONS` of a part, and return what it returns."""
    said = shapes.read(shapes.PART, body)
    if said["asAgent"]:
        require_agent(actor)
    actor = actor._replace(run=said["run"] if actor.which else None)
    caller = actor.which or f"person:{actor.who}"

    def act(within: JoinedStore) -> object:
        tx, part = within.tx, part_on(within)
        if method not in part.OPERATIONS:
            raise NotFoundError(
                "NOT_FOUND", "There is no such operation. Is this server older than the agent?"
            )
        if earlier := transaction.earlier_reply(tx, caller, said["id"]):
            return earlier[0]
        if actor.which and actor.run:
            transaction.require_own_run(tx, actor.which, actor.run)
        operation, began_at = getattr(part, method), tx.head.seq
        try:
            given = inspect.signature(operation).bind(*said["args"], **said["options"], actor=actor)
        except TypeError:
            raise InputError("BAD_INPUT", f"Those are not the arguments of {method}.") from None
        reply = operation(*given.args, **given.kwargs)
        if method == "timeline" and actor.which:
            return _readable(tx, actor.which, reply)
        if tx.head.seq > began_at:
            transaction.save_reply(tx, caller, said["id"], reply)
        return reply

    return transaction.run(store, act)


def _readable(tx: Tx, agent: str, events: list[Json]) -> list[Json]:
    """The board is everyone's. Of the rest of the record, an agent reads what happened in its own runs."""
    rows = (runs.find(tx, run) for run in {event["run"] for event in events} if run)
    own = {row["id"] for row in rows if row and row["agent"] == agent}
    return [event for event in events if event["kind"].startswith("task.") or event["run"] in own]


def require_agent(actor: Actor) -> str:
    if actor.which is None:
        raise ForbiddenError(
            "AGENT_TOKEN_REQUIRED",
            "STAYHAND_TOKEN is a person's, with which an agent could answer its own requests. "
            "Give it one of its own: stayhand token create NAME --agent",
        )
    return actor.which
