"""The gate, for an agent that its token names. It may touch only its own runs and operations."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from stayhand.calls.gate import LocalGate
from stayhand.calls.protocol import Call, Ruling
from stayhand.core.errors import NotFoundError
from stayhand.core.values import Json
from stayhand.recovery import operations, repeats
from stayhand.remote.server import shapes, transaction
from stayhand.remote.server.transaction import JoinedStore
from stayhand.store.base import Store, Tx
from stayhand.store.turns import SharedTurns

_READING = ("check", "recall", "trace")
_DURABLE = ("before", "missed", "settle")
_REHEARSED = ("before", "after")
_QUICKLY_READ_BYTES = 16_384


async def answer(
    turns: SharedTurns,
    aside: Callable[..., Awaitable[Any]],
    gate_on: Callable[[Store], LocalGate],
    agent: str,
    method: str,
    body: bytes,
    confirm: Callable[[Tx], None],
) -> object:
    """Do one of the gate's methods, and return what it returns. `confirm` raises if the token has ended.

    `aside` calls a function off the event loop.
    """
    if method not in shapes.GATE:
        raise NotFoundError("NOT_FOUND", "The gate has no such method. Is this server older than the agent?")
    read = partial(shapes.read, shapes.GATE[method], body)
    said = read() if len(body) <= _QUICKLY_READ_BYTES else await aside(read)

    def act(within: JoinedStore) -> object:
        confirm(within.tx)
        _claim(within.tx, agent, said)
        return _do(within.tx, gate_on(within), agent, method, said)

    if method in _READING:
        return await aside(transaction.run, turns.store, act)
    return await transaction.share(turns, act, durable=method in _DURABLE, rehearse=method in _REHEARSED)


def _claim(tx: Tx, agent: str, said: Json) -> None:
    """Put the token's name on all that was said, and refuse what is another agent's."""
    if call := said.get("call"):
        call |= {"agent": agent, "owner": transaction.owner_of(agent)}
        transaction.require_own_run(tx, agent, call["run"])
        transaction.require_own_operation(tx, agent, call["op"])
    if isinstance(run := said.get("run"), dict):
        run["agent"] = agent
        if "parent" in run:
            transaction.require_own_run(tx, agent, run["parent"])
        run = run["id"]
    if run:
        transaction.require_own_run(tx, agent, run)
    if "op" in said:
        transaction.require_own_operation(tx, agent, said["op"])


def _do(tx: Tx, gate: LocalGate, agent: str, method: str, said: Json) -> object:
    match method:
        case "before":
            return _before(tx, gate, said["call"])
        case "check":
            return gate.check(gate.complete(said["call"], agent_known=True))
        case "stop":
            _stop(tx, gate, **said)
        case "after":
            gate.report(**said)
        case "missed":
            gate.store_missed(**said)
        case "pin":
            gate.pin(agent, **said)
        case "beat":
            gate.beat(transaction.owner_of(agent), **said)
        case _:
            return getattr(gate, method)(**said)
    return None


def _before(tx: Tx, gate: LocalGate, call: Call) -> Ruling:
    earlier = transaction.earlier_reply(tx, call["agent"], call["op"])
    if earlier and earlier[0]["status"] == "refuse":
        repeated: Ruling = earlier[0]
        return repeated
    ruling = gate.admit(call)
    # The gate itself repeats "wait" and "run", but it tells a denial or ALREADY_DONE only once.
    if not earlier and (ruling["status"] == "refuse" or ruling["op"] != call["op"]):
        transaction.save_reply(tx, call["agent"], call["op"], ruling)
    return ruling


def _stop(tx: Tx, gate: LocalGate, call: Call, unheard: bool) -> None:
    gate.stop(call)
    if not unheard:
        return
    if (row := operations.find(tx, call["op"])) and row["outcome"] == "unknown":
        # It fell silent in a long outage, but its door never heard that it may run.
        gate.report(call, {"outcome": "failed", "transport": "not_sent"})
    for ruling in transaction.earlier_reply(tx, call["agent"], call["op"]):
        if ruling["status"] == "run":  # it had taken over a hook's operation
            gate.stop({**call, "op": ruling["op"]})
        elif ruling["code"] == "ALREADY_DONE":
            repeats.still_to_tell(tx, ruling["earlierOp"], call["run"])
