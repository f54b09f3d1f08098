"""The path of one `tools/call`: check, wait for a person, run, report. The gate makes every decision."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import cast

from stayhand.calls import flow
from stayhand.core.errors import StayhandError
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.call import ProxiedCall
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.operation import Operation
from stayhand.doors.mcp.proxy.session import Session
from stayhand.doors.mcp.proxy.suspended import Suspended
from stayhand.doors.mcp.proxy.upstream import Reply
from stayhand.doors.mcp.proxy.workers import log
from stayhand.recovery.failures import Fault

_STILL_RUNNING = (
    "Stayhand stopped this call, and it did not run. The identical call that you gave up on is still running. "
    "Wait a little, then call again with the same arguments to get its result."
)


class Guard:
    def __init__(self, session: Session) -> None:
        self.suspended = Suspended()
        self._session = session
        self._reports: list[threading.Event] = []

    def first(self, report: Callable[[], object]) -> None:
        """Make a report in the background. Later calls wait for it: one may be the retry it is about."""
        done = threading.Event()
        self._reports.append(done)

        def job() -> None:
            try:
                report()
            finally:
                self._reports.remove(done)
                done.set()

        self._session.workers.run(job)

    def serve(self, exchange: Exchange) -> None:
        """Whatever goes wrong in here, the client gets an answer."""
        door = interim = None
        try:
            if (operation := self.suspended.resume(exchange)) is None:
                operation = self._admit(door := self._enter(exchange), exchange)
        except Exception as error:
            exchange.refuse("BLOCKED", f"Stayhand stopped this call, and it did not run. {_cause(error)}")
            operation = None
        try:
            if operation and (interim := operation.run(exchange)):
                self.suspended.add(operation, exchange, interim)
                exchange.answer(interim)
        except Exception as error:
            assert operation is not None
            text = f"Stayhand lost track of this call, which may have run. Do not repeat it. {_cause(error)}"
            exchange.refuse("OUTCOME_UNKNOWN", text, operationId=operation.call["op"])
            operation.abandon(Fault("error", error=type(error).__name__))
        finally:
            if door:  # a question or a task is for one request alone
                flow.share(door, None if interim or exchange.sent_as is None else exchange.response)

    def _enter(self, exchange: Exchange) -> ProxiedCall:
        for report in self._reports.copy():
            report.wait()
        return ProxiedCall(self._session, exchange)

    def _admit(self, door: ProxiedCall, exchange: Exchange) -> Operation | None:
        """The operation, if the call may run. Otherwise it has been answered."""
        session = self._session
        if session.upstream.gone or exchange.cancelled:
            self._turn_away(exchange)
            return None
        try:
            ruling = flow.drive(flow.admit(door))
        finally:
            exchange.waiting = None
        door.finish_saving(runs=ruling["status"] == "run")
        if ruling["status"] == "run":
            return Operation(door, ruling["spec"])
        earlier = ruling.get("earlierOp", "")
        if ruling["status"] == "wait" and session.upstream.gone:
            self._turn_away(exchange)
        elif isinstance(shared := flow.drive(flow.twins_ending(door, ruling)), dict | Reply):
            exchange.answer(cast(wire.Message | Reply, shared))
        elif ruling["code"] == "ALREADY_DONE" and (remembered := session.memory.recall(earlier)):
            exchange.answer(remembered)
        elif ruling["code"] == "DUPLICATE_CALL" and earlier in session.finishing:
            exchange.refuse("DUPLICATE_CALL", _STILL_RUNNING, operationId=earlier)
        else:
            details = {"requestId": ruling.get("requestId"), "operationId": earlier}
            exchange.refuse(ruling["code"], ruling["message"], **details)
        return None

    def _turn_away(self, exchange: Exchange) -> None:
        text = f"The call did not run. {self._session.upstream.gone or 'It was cancelled.'}"
        exchange.answer(wire.error(exchange.id, wire.CONNECTION_CLOSED, text))


def _cause(error: Exception) -> str:
    if isinstance(error, StayhandError):
        return error.message
    log(f"A call failed in the proxy with {type(error).__name__}.")
    return f"The proxy failed with {type(error).__name__}. Tell the user."
