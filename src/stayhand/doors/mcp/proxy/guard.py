"""The path of one `tools/call`: check, wait for a person, run, report. The gate makes every decision."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from stayhand.calls.protocol import Call, Ruling
from stayhand.core.errors import StayhandError
from stayhand.core.ids import ordered_id
from stayhand.core.tools import resolve
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import arguments, lookup, wire
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.operation import Operation
from stayhand.doors.mcp.proxy.session import Session
from stayhand.doors.mcp.proxy.suspended import Suspended
from stayhand.doors.mcp.proxy.workers import log
from stayhand.recovery.failures import Fault

PROGRESS_SECONDS = 2.0
# Progress must rise, and the server's own follows ours unchanged, so ours stays just above nought.
_PROGRESS_STEP = 1e-9
KEY = "stayhand/key"
_STILL_RUNNING = (
    "Stayhand stopped this call, and it did not run. The identical call that you gave up on is still running. "
    "Wait a little, then call again with the same arguments to get its result."
)


class Guard:
    def __init__(self, session: Session) -> None:
        self.suspended = Suspended()
        self._session = session
        self._owed: list[threading.Event] = []

    def first(self, report: Callable[[], object]) -> None:
        """Make a report in the background. Later calls wait for it: one may be the retry it is about."""
        done = threading.Event()
        self._owed.append(done)

        def job() -> None:
            try:
                report()
            finally:
                self._owed.remove(done)
                done.set()

        self._session.workers.run(job)

    def serve(self, exchange: Exchange) -> None:
        """Whatever goes wrong in here, the client gets an answer."""
        try:
            operation = self.suspended.resume(exchange) or self._admit(exchange)
        except Exception as error:
            exchange.refuse("BLOCKED", f"Stayhand stopped this call, and it did not run. {_cause(error)}")
            return
        if operation is None:
            return
        try:
            if interim := operation.run(exchange):
                self.suspended.add(operation, exchange, interim)
                exchange.answer(interim)
        except Exception as error:
            text = f"Stayhand lost track of this call, which may have run. Do not repeat it. {_cause(error)}"
            exchange.refuse("OUTCOME_UNKNOWN", text, operationId=operation.call["op"])
            operation.abandon(Fault("error", error=type(error).__name__))

    def _admit(self, exchange: Exchange) -> Operation | None:
        """The operation, if the call may run. Otherwise it has been answered."""
        session = self._session
        for report in self._owed.copy():
            report.wait()
        call = session.new_call(exchange.tool, exchange.args, exchange.message)
        if (key := wire.meta(exchange.message).get(KEY)) is not None:
            call["key"] = key
        if session.upstream.gone or exchange.cancelled:
            self._turn_away(exchange)
            return None
        ruling = self._decide(exchange, call)
        if ruling.get("code") == "OUTCOME_UNKNOWN" and "earlierOp" in ruling and "spec" in ruling:
            earlier = ruling["earlierOp"]
            if lookup.settle(session, exchange.message, call, ruling["spec"], earlier) is not None:
                call["op"] = ordered_id("op")
                ruling = self._decide(exchange, call)
        if ruling["status"] == "run":
            call["op"] = ruling["op"]
            return Operation(session, call, ruling["spec"])
        earlier = ruling.get("earlierOp", "")
        if ruling["status"] == "wait" and session.upstream.gone:
            self._turn_away(exchange)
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

    def _before(self, call: Call) -> Ruling:
        call["checks"] = arguments.checks(call["args"], call["definition"], lambda: self._as_sent(call))
        return self._session.gate.before(call)

    def _as_sent(self, call: Call) -> Json:
        spec = resolve(self._session.config(), call["tool"], call["server"], {}, call["definition"])
        return arguments.with_key(call["args"], spec, call["op"])

    def _decide(self, exchange: Exchange, call: Call) -> Ruling:
        """The gate's last word, which is "wait" only if the wait was given up."""
        ruling = self._before(call)
        if ruling["status"] != "wait":
            return ruling
        exchange.waiting = call
        try:
            ruling = self._wait(exchange, call, ruling)
        finally:
            exchange.waiting = None
            if ruling["status"] == "wait":
                with suppress(StayhandError):  # its heartbeats stop, which says the same a little later
                    self._session.gate.stop(call)
        return ruling

    def _wait(self, exchange: Exchange, call: Call, ruling: Ruling) -> Ruling:
        session = self._session
        ends = time.monotonic() + self._patience(ruling)
        log(f"{call['tool']} waits for a person: stayhand approvals show {ruling.get('requestId')}")
        beats, next_beat = 0, 0.0
        while (
            ruling["status"] == "wait" and not self._deserted(exchange) and (now := time.monotonic()) < ends
        ):
            if now >= next_beat:
                beats, next_beat = beats + 1, now + PROGRESS_SECONDS
                self._progress(exchange, beats, ruling)
            if session.gate.wait(call, min(next_beat, ends) - now):
                call["definition"] = session.definition(call["tool"], exchange.message)
                if not self._deserted(exchange):
                    ruling = self._before(call)
        return ruling

    def _deserted(self, exchange: Exchange) -> bool:
        return bool(exchange.cancelled or self._session.downstream.gone or self._session.upstream.gone)

    def _patience(self, ruling: Ruling) -> float:
        """The shorter of the tool's own limit and the proxy's."""
        wait = ruling["spec"].get("wait", True) if "spec" in ruling else True
        ours = self._session.settings.wait_seconds
        return min(math.inf if wait is True else float(wait), math.inf if ours is None else ours)

    def _progress(self, exchange: Exchange, beats: int, ruling: Ruling) -> None:
        if wire.is_id(token := wire.meta(exchange.message).get("progressToken")):
            text = f"Waiting for a person to answer request {ruling.get('requestId')} in Stayhand."
            params = {"progressToken": token, "progress": beats * _PROGRESS_STEP, "message": text}
            self._session.downstream.send(wire.notification("notifications/progress", params))


def _cause(error: Exception) -> str:
    if isinstance(error, StayhandError):
        return error.message
    log(f"A call failed in the proxy with {type(error).__name__}.")
    return f"The proxy failed with {type(error).__name__}. Tell the user."
