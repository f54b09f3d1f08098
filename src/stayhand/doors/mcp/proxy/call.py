"""One `tools/call` in the loop round the gate: the proxy's checks, its progress notices and its lookups."""

from __future__ import annotations

import time

from stayhand.calls import flow
from stayhand.calls.attempts import Attempts
from stayhand.calls.protocol import Call
from stayhand.coding.undo.saving import Saving
from stayhand.core.tools import ToolSpec, resolve
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.doors.mcp.proxy import arguments, readings, results, wire
from stayhand.doors.mcp.proxy.catalog import envelope
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.session import Session
from stayhand.doors.mcp.proxy.workers import log
from stayhand.recovery import lookups

KEY = "stayhand/key"
LOOKUP_SECONDS = 10
PROGRESS_SECONDS = 2.0
# Progress must rise, and the server's own follows ours unchanged, so ours stays just above nought.
_PROGRESS_STEP = 1e-9


class _ServerCall(flow.Door):
    def __init__(self, session: Session, call: Call) -> None:
        self.session, self.gate, self.call = session, session.gate, call

    def warn(self, text: str) -> None:
        log(text)


class ProxiedCall(_ServerCall):
    stretch = PROGRESS_SECONDS

    def __init__(self, session: Session, exchange: Exchange) -> None:
        super().__init__(session, session.new_call(exchange.tool, exchange.args, exchange.message))
        if (key := wire.meta(exchange.message).get(KEY)) is not None:
            self.call["key"] = key
        self.own_op = self.call["op"]  # the call's changes if it takes over a hook's, in the hook's run
        self._exchange = exchange
        self._saving: Saving | None = None
        self._beats, self._next_beat = 0, 0.0

    async def judge(self) -> None:
        call = self.call
        if self._exchange.waiting:  # the server may have changed the tool meanwhile
            call["definition"] = self.session.definition(call["tool"], self._exchange.message)
        schema = wire.part(call["definition"], "inputSchema")
        checks = arguments.checks(call["args"], schema, lambda: self._keyed(call["args"]))
        if (read := readings.decoded(call["args"], schema)) != call["args"]:
            # The server may take either reading, so one must fit its schema, and both must be allowed.
            checks = (
                checks and arguments.checks(read, schema, lambda: self._keyed(read))
            ) or self._objections(read)
        call["checks"] = checks
        self.finish_saving(runs=False)
        self._saving = self.session.settings.save(call)

    def finish_saving(self, *, runs: bool) -> None:
        if self._saving:
            self._saving.finish(runs=runs)

    def _objections(self, args: Json) -> list[Check]:
        verdict = self.gate.check({**self.call, "args": args, "key": None, "checks": []})
        found = verdict["checks"] if verdict["decision"] != "allow" else []
        return [check for check in found if check["decision"] != "allow"]

    def _keyed(self, args: Json) -> Json:
        call = self.call
        spec = resolve(self.session.config(), call["tool"], call["server"], {}, call["definition"])
        return arguments.with_key(args, spec, call["op"])

    def patience(self) -> float:
        return flow.seconds(self.session.settings.wait_seconds)

    def waiting(self, request: str) -> None:
        self._exchange.waiting = self.call
        token, now = wire.meta(self._exchange.message).get("progressToken"), time.monotonic()
        if wire.is_id(token) and now >= self._next_beat and not self.deserted():
            self._beats, self._next_beat = self._beats + 1, now + PROGRESS_SECONDS / 2
            text = f"Waiting for a person to answer request {request} in Stayhand."
            params = {"progressToken": token, "progress": self._beats * _PROGRESS_STEP, "message": text}
            self.session.downstream.send(wire.notification("notifications/progress", params))

    def deserted(self) -> bool:
        return bool(self._exchange.cancelled or self.session.downstream.gone or self.session.upstream.gone)

    async def look_up(self, spec: ToolSpec, op: str) -> bool | None:
        """Ask another tool of the same server. The model never reads its answer."""
        session, request = self.session, self._exchange.message
        if session.upstream.gone:
            return None
        if (name := spec.get("key_argument")) is None:
            log(
                f"The lookup of {spec['name']} needs a key_argument to find a call by. Add one to the config."
            )
            return None
        key = arguments.with_key(self.call["args"], spec, op)[name]
        query = session.new_call(spec["lookup"], {}, request)
        # It takes the key under the write's name for it, or as its only parameter.
        names = list(wire.part(query["definition"].get("inputSchema"), "properties"))
        query["args"] = {names[0] if len(names) == 1 else name: key}
        lookup = _ServerCall(session, query)
        if (reads := await flow.admit_lookup(lookup)) is None:
            return None
        params = {**envelope(request), "name": query["tool"], "arguments": query["args"]}
        reply = session.upstream.ask(wire.CALL, params, LOOKUP_SECONDS, reads["input_schema"])
        attempts = Attempts(reads)
        if fault := results.fault_in(reply, reads, query["args"]):
            attempts.failed(fault)
        else:
            attempts.succeeded()
        await flow.report(lookup, attempts.outcome())
        if fault:
            return None
        answer = results.body(reply.message["result"])
        return lookups.happened(answer, key, final=spec.get("lookup_final", False), foreign=True)
