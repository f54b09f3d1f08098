"""A call that the gate has let through: its attempts, and the report of how it ended."""

from __future__ import annotations

import re
import threading
import time

from stayhand.calls import flow
from stayhand.calls.attempts import Attempts, settled_words
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import results, wire
from stayhand.doors.mcp.proxy.arguments import with_key
from stayhand.doors.mcp.proxy.call import ProxiedCall
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.upstream import Reply, stand_in
from stayhand.doors.mcp.proxy.wire import Message
from stayhand.recovery.failures import Fault
from stayhand.recovery.outcome import UNCLEAR, Outcome, is_quiet
from stayhand.recovery.schemas import UnusableSchema, violation

# Most servers never answer a cancelled call. One that does so later than this gives a late receipt.
CANCEL_GRACE_SECONDS = 2.0
# How long a write with no limit of its own may outlast its client's timer, before the server is told.
LINGER_SECONDS = 5.0
_SOON_TRACED_BYTES = 65_536  # no call should wait long for a pledge
_TIMED_OUT = re.compile(r"(?i)timed?[ _-]?out")


def task_id(result: Json) -> str | None:
    """The task that a server started in place of giving a result, in either generation's words."""
    task = result if result.get("resultType") == "task" else wire.part(result, "task")
    found = None if result.get("content") else task.get("taskId")
    return found if isinstance(found, str) else None


def is_interim(reply: Reply) -> bool:
    result = wire.part(reply.message, "result")
    return result.get("resultType") == "input_required" or task_id(result) is not None


class Operation:
    def __init__(self, door: ProxiedCall, spec: ToolSpec) -> None:
        self.call = call = door.call
        self.spec = spec
        self.is_read = spec["effect"] == "read"
        self._door, self._session = door, door.session
        self._args = with_key(call["args"], spec, call["op"])
        self._attempts = Attempts(spec, keyed="key_argument" in spec)
        self._sent = False

    def run(self, exchange: Exchange) -> Reply | None:
        """Carry the call to its end and answer it, unless the server's reply is interim: that is returned."""
        while True:
            reply, fault = self._attempt(exchange)
            if fault is None and is_interim(reply):
                return reply
            pause = None if fault is None else self._attempts.failed(fault)
            if pause is None or exchange.cancelled or self._session.upstream.gone:
                break
            # The next attempt has an id of its own, so a reply to this one cannot be taken for its reply.
            if exchange.sent_as is not None:
                self._session.upstream.forget(exchange.sent_as)
            if (late := exchange.reply(pause)) and not results.fault_in(late, self.spec, self._args):
                reply, fault = late, None
                if is_interim(reply):
                    return reply
            if fault is None or exchange.cancelled:
                break
        if fault is None:
            self._complete(exchange, reply)
        else:
            self._fail(exchange, reply, fault)
        return None

    def conclude(self, reply: Reply) -> None:
        """Record an ending that was overheard, and that no call of the client is waiting for."""
        if fault := results.fault_in(reply, self.spec, self._args):
            self.abandon(fault, results.readable(reply.message))
        else:
            self._attempts.succeeded()
            self._report(self._completed(reply, self._mismatch(reply)))

    def abandon(self, fault: Fault | None, result: object = None) -> None:
        """End it without its result. No fault means that it is known to have completed."""
        if fault is None:
            self._attempts.succeeded()
        else:
            self._attempts.failed(fault)
        self._report(self._attempts.outcome(result))

    def _attempt(self, exchange: Exchange) -> tuple[Reply, Fault | None]:
        if not exchange.send(self._args, self.spec["input_schema"]):
            unsent = stand_in(exchange.id, "not_sent", "It was cancelled.")
            return unsent, Fault("not_sent", definite=True, partial=self._sent)
        self._sent = True
        limits = (self._session.settings.call_seconds, self.spec.get("deadline"))
        seconds = min(filter(None, limits), default=None)
        deadline = None if seconds is None else time.monotonic() + seconds
        reply = exchange.reply(seconds)
        if reply is None and not exchange.cancelled:
            exchange.recall()
            return stand_in(exchange.id, "timeout", "The server did not answer in time."), Fault("timeout")
        reply = reply or self._wind_down(exchange, deadline)
        if reply is None:
            return stand_in(exchange.id, "timeout", "It was cancelled."), Fault("interrupted")
        return reply, self._fault_in(exchange, reply)

    def _wind_down(self, exchange: Exchange, deadline: float | None) -> Reply | None:
        """Pass a cancellation on, and give a write the chance to say how it ended."""
        if self.is_read:
            exchange.recall()
            return None
        # A timer ran out, and nobody wants the write stopped. Once told, the official SDKs withhold the reply
        # even of a write that completes, which would leave every slow write unknown.
        timed_out = _TIMED_OUT.search(str((exchange.cancellation or {}).get("reason"))[:200])
        self._session.finishing.add(self.call["op"])
        try:
            if timed_out and (reply := exchange.reply_by(deadline or time.monotonic() + LINGER_SECONDS)):
                return reply
            exchange.recall()
            return exchange.reply_by(time.monotonic() + CANCEL_GRACE_SECONDS)
        finally:
            self._session.finishing.discard(self.call["op"])

    def _fault_in(self, exchange: Exchange, reply: Reply) -> Fault | None:
        fault = results.fault_in(reply, self.spec, self._args)
        # A tool that is cut short reports an error, whatever it had done by then.
        if fault and fault.kind in ("application", UNCLEAR) and not fault.error and exchange.cancelled:
            return Fault("interrupted")
        return fault

    def _complete(self, exchange: Exchange, reply: Reply) -> None:
        self._attempts.succeeded()
        mismatch = self._mismatch(reply)
        outcome = self._completed(reply, mismatch)
        if mismatch:
            note = (
                f"Stayhand: this result does not fit the tool's output schema: {mismatch}. It is unaltered."
            )
            message = results.annotated(reply.message, note, {"stayhand/mismatch": True})
            reply = Reply(message, wire.encode(message))
        if self.is_read:
            self._end_read(exchange, reply, outcome)
        else:
            self._report_write(exchange, reply, outcome)
            exchange.answer(reply)

    def _end_read(self, exchange: Exchange, reply: Reply, outcome: Outcome) -> None:
        """Trace its result while the client reads it, if every later call can be made to wait for that."""

        def answer_first() -> None:
            self._session.workers.take_next()
            exchange.answer(reply)
            self._report(outcome)

        may = len(reply.line) <= _SOON_TRACED_BYTES and self.call["op"] == self._door.own_op
        if not (may and self._session.settings.pledge.cover(self.call["run"], answer_first)):
            self._report(outcome)
            exchange.answer(reply)

    def _report_write(self, exchange: Exchange, reply: Reply, outcome: Outcome) -> None:
        """Whenever its client gives up, no retry may find the write recorded as completed and delivered."""
        recorded = threading.Event()
        receipt = outcome.copy()
        receipt.pop("result", None)  # the first report labels it

        def amend() -> None:
            recorded.wait()
            self._undelivered(reply, receipt)

        try:
            if not self._session.downstream.gone and exchange.when_cancelled(amend):
                self._report(outcome)
            else:
                self._undelivered(reply, outcome)
        finally:
            recorded.set()

    def _undelivered(self, reply: Reply, outcome: Outcome) -> None:
        self._session.memory.keep(self.call["op"], reply)
        self._report({**outcome, "undelivered": True})

    def _fail(self, exchange: Exchange, reply: Reply, fault: Fault) -> None:
        op, unknown = self.call["op"], self._attempts.state == "unknown"
        quiet = is_quiet(self._attempts.outcome())
        is_shown = (quiet or not unknown) and not reply.fault
        self._report(self._attempts.outcome(results.readable(reply.message) if is_shown else None))
        if not unknown:
            if exchange.sent_as is not None and reply.fault == "timeout":
                self._session.upstream.forget(exchange.sent_as)
            exchange.answer(self._explained(reply, fault))
            return
        exchange.divert(lambda late: self._session.workers.run(lambda: self._late(exchange, late)))
        happened = flow.drive(flow.settle(self._door, self.spec, op))
        if quiet and not happened:
            exchange.answer(reply)
        elif happened is None:
            cause = f" {reply.message['error']['message']}" if reply.fault == "too_large" else ""
            exchange.refuse("OUTCOME_UNKNOWN", self._attempts.words(op) + cause, operationId=op)
        else:
            code = "ALREADY_DONE" if happened else "FAILED"
            exchange.refuse(code, settled_words(self.call["tool"], happened), operationId=op)

    def _late(self, exchange: Exchange, reply: Reply) -> None:
        if not self._fault_in(exchange, reply) and not is_interim(reply):
            self._attempts.succeeded()
            self._undelivered(reply, self._completed(reply, self._mismatch(reply)))

    def _explained(self, reply: Reply, fault: Fault) -> Message | Reply:
        """A failure as the client gets it: the server's own words, with ours where they add something."""
        plain = fault.kind != "auth" and not fault.error and (fault.status or 0) < 400
        if plain and len(self._attempts.faults) == 1:
            return reply
        words = self._attempts.words(self.call["op"])
        return results.annotated(reply.message, words, {"stayhand/failure": fault.kind}, failed=True)

    def _mismatch(self, reply: Reply) -> str | None:
        if not (schema := self.call["definition"].get("outputSchema")):
            return None
        result = reply.message["result"]
        if "structuredContent" not in result:
            return "it has no structured content"
        try:
            return violation(schema, result["structuredContent"])
        except UnusableSchema:
            return "the schema itself cannot be used"

    def _completed(self, reply: Reply, mismatch: str | None) -> Outcome:
        outcome = self._attempts.outcome(results.readable(reply.message))
        if mismatch:
            outcome["mismatch"] = True
        return outcome

    def _report(self, outcome: Outcome) -> None:
        flow.drive(flow.report(self._door, outcome))
