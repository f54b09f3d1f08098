"""Operations that outlive their request: the server asked the client for input, or started a task.

What follows belongs to the same operation. It needs no new approval, and it is matched strictly, so that no
other call can ride on the approval that it has.
"""

from __future__ import annotations

import threading
from typing import NamedTuple

from stayhand.core.values import canonical
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.operation import Operation, task_id
from stayhand.doors.mcp.proxy.upstream import Reply
from stayhand.doors.mcp.proxy.wire import Message
from stayhand.recovery.failures import Fault

INPUT_SECONDS = 900
MAX_SUSPENDED = 256


def _unfinished() -> Fault:
    """The server itself said that the call was not complete."""
    return Fault("control", definite=True, partial=True)


class _Round(NamedTuple):
    operation: Operation
    call: str
    state: object
    expiry: threading.Timer


class Suspended:
    """Whichever thread pops an operation from its table is the one that carries it on, or ends it."""

    def __init__(self) -> None:
        self._rounds: dict[str, _Round] = {}  # by operation id, oldest first
        self._tasks: dict[str, Operation] = {}
        self._completed_tasks: set[str] = set()

    def add(self, operation: Operation, exchange: Exchange, reply: Reply) -> None:
        result, op = reply.message["result"], operation.call["op"]
        task = task_id(result)
        if exchange.cancelled:
            operation.abandon(_unfinished() if task is None else Fault("interrupted"))
        elif task is not None:
            self._end_task(task)
            self._tasks[task] = operation
            for oldest in list(self._tasks)[:-MAX_SUSPENDED]:
                self._end_task(oldest)
        else:
            expiry = threading.Timer(INPUT_SECONDS, self._end_round, [op])
            expiry.daemon = True
            self._rounds[op] = _Round(operation, _identity(exchange), result.get("requestState"), expiry)
            expiry.start()
            for oldest in list(self._rounds)[:-MAX_SUSPENDED]:
                self._end_round(oldest)

    def resume(self, exchange: Exchange) -> Operation | None:
        """The operation that this request continues, once only. Any other request is a new call."""
        if not self._rounds:
            return None
        call, state = _identity(exchange), exchange.params.get("requestState")
        continues = state is not None or exchange.params.get("inputResponses") is not None
        for op, waiting in list(self._rounds.items()):
            if waiting.call != call:
                continue
            if continues and waiting.state == state and self._rounds.pop(op, None) is not None:
                waiting.expiry.cancel()
                return waiting.operation
            if not continues and not waiting.operation.is_read:  # the client is starting it over
                self._end_round(op)
        return None

    def overhear(self, request: Message, reply: Reply) -> bool:
        """Note the reply to a `tasks/*` request. True if it ended an operation, and so has been labelled."""
        task, result = wire.part(request, "params").get("taskId"), wire.part(reply.message, "result")
        if not isinstance(task, str) or task not in self._tasks or reply.fault:
            return False
        if request["method"] == "tasks/result":
            # An error here may be about the question (an expired task), and not about the call.
            ending = reply.message if result else None
        elif result.get("status") == "completed" and "result" in result:
            ending = {"result": result["result"]}
        elif result.get("status") == "failed" and "error" in result:
            ending = {"error": result["error"]}
        else:
            ending = None
            if result.get("status") == "completed":
                self._completed_tasks.add(task)
            elif result.get("status") in ("failed", "cancelled"):
                self._end_task(task)
        if ending is None or (operation := self._tasks.pop(task, None)) is None:
            return False
        self._completed_tasks.discard(task)
        operation.conclude(Reply(ending, b""))
        return True

    def close(self) -> None:
        for op in list(self._rounds):
            self._end_round(op)
        for task in list(self._tasks):
            self._end_task(task)

    def _end_round(self, op: str) -> None:
        if waiting := self._rounds.pop(op, None):
            waiting.expiry.cancel()
            waiting.operation.abandon(_unfinished())

    def _end_task(self, task: str) -> None:
        if operation := self._tasks.pop(task, None):
            operation.abandon(None if task in self._completed_tasks else Fault("interrupted"))
            self._completed_tasks.discard(task)


def _identity(exchange: Exchange) -> str:
    # Not `==`, by which 1, 1.0 and true are one value.
    return canonical([exchange.tool, exchange.args])
