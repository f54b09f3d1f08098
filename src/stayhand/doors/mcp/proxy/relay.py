"""Where each message goes. All but `tools/call` passes as it came, and a few replies are noted on the way."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import IO

from stayhand.calls.protocol import Gate, RunSpec
from stayhand.core.config import Config
from stayhand.core.errors import StayhandError
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import results, wire
from stayhand.doors.mcp.proxy.catalog import Catalog
from stayhand.doors.mcp.proxy.downstream import Downstream
from stayhand.doors.mcp.proxy.exchange import Exchange
from stayhand.doors.mcp.proxy.guard import Guard
from stayhand.doors.mcp.proxy.session import Session, Settings
from stayhand.doors.mcp.proxy.upstream import Reply, Transport, Upstream
from stayhand.doors.mcp.proxy.wire import BadMessageError, Message, RequestId
from stayhand.record.actors import agent_name

MAX_OPEN_REQUESTS = 1000
# A client that cancels a write so soon after its answer was sent has not read that answer.
CROSSING_SECONDS = 5.0
_MAX_CROSSING = 64
_BATCH_VERSION = "2025-03-26"  # the only one that has batches
# Replies that list things in the server's own words: the key of the list, by method.
_LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_LISTED = ("name", "title", "description", "uri", "uriTemplate")
_CONTENT = ("resources/read", "prompts/get", "tasks/result", "tasks/get", "tasks/cancel")


class Relay:
    def __init__(
        self,
        gate: Gate,
        config: Callable[[], Config],
        settings: Settings,
        transport: Transport,
        output: IO[bytes],
        on_server_gone: Callable[[], None],
    ) -> None:
        upstream = Upstream(transport, self._from_server, on_server_gone)
        self.session = Session(gate, config, settings, Downstream(output), upstream, Catalog(upstream))
        self.guard = Guard(self.session)
        self._lock = threading.Lock()
        self._calls: dict[RequestId, Exchange] = {}
        self._forwarded: dict[RequestId, Message] = {}
        self._just_answered: OrderedDict[RequestId, tuple[float, Callable[[], object]]] = OrderedDict()
        self._version: object = None

    def from_client(self, line: bytes) -> None:
        try:
            value = wire.parse_client(line)
            if isinstance(value, list):
                self._split(value)
            else:
                self._route(self._accept(value), wire.one_line(line))
        except BadMessageError as bad:
            self.session.downstream.send(bad.reply)

    def is_idle(self) -> bool:
        """Whether every request that can end has been answered, and every operation recorded."""
        methods = {request["method"] for request in list(self._forwarded.values())}
        return not (self._calls or self.session.workers.busy) and methods <= {"subscriptions/listen"}

    def release_waiting(self) -> None:
        """Wake the calls that wait for a person, once one side has gone."""
        for exchange in list(self._calls.values()):
            self._wake(exchange)

    def _accept(self, value: object) -> Message:
        message = wire.check_client(value)
        if "method" in message and "id" in message:
            if message["id"] in self._calls or message["id"] in self._forwarded:
                raise BadMessageError(wire.INVALID_REQUEST, "Its id is that of a request that is still open.")
            if len(self._calls) + len(self._forwarded) >= MAX_OPEN_REQUESTS:
                problem = f"{MAX_OPEN_REQUESTS:,} requests are open already. Let some end first."
                raise BadMessageError(wire.INVALID_REQUEST, problem, message["id"])
        return message

    def _split(self, batch: list[object]) -> None:
        if self._version != _BATCH_VERSION:
            problem = f"Only MCP {_BATCH_VERSION} has batches. Send each message on a line of its own."
            raise BadMessageError(wire.INVALID_REQUEST, problem)
        try:
            messages = [self._accept(item) for item in batch[:MAX_OPEN_REQUESTS]]
        except BadMessageError as bad:
            raise BadMessageError(wire.INVALID_REQUEST, f"A message of the batch is wrong. {bad}") from None
        ids = [message["id"] for message in messages if "method" in message and "id" in message]
        room = MAX_OPEN_REQUESTS - len(self._calls) - len(self._forwarded)
        if not 0 < len(batch) <= room or len(set(ids)) != len(ids):
            problem = f"A batch holds 1 to {room:,} messages, each with an id of its own."
            raise BadMessageError(wire.INVALID_REQUEST, problem)
        self.session.downstream.open_batch(ids)
        for message in messages:
            self._route(message, wire.encode(message))

    def _route(self, message: Message, line: bytes) -> None:
        session, method = self.session, message.get("method")
        if method is None or "id" not in message:
            if method != wire.CANCELLED or not self._cancel(message):
                session.upstream.tell(message, line)
            return
        if session.settings.agent is None:
            self._meet(message)
        if method == wire.CALL:
            exchange = self._calls[message["id"]] = Exchange(message, session.upstream, self._answer_call)
            session.workers.run(partial(self.guard.serve, exchange))
        elif session.upstream.awaits(message["id"]):
            text = "The server still has a cancelled request with this id. Use another."
            session.downstream.answer(message["id"], wire.error(message["id"], wire.INVALID_REQUEST, text))
        else:
            self._forwarded[message["id"]] = message
            session.upstream.request(message, line, partial(self._on_reply, message))

    def _meet(self, request: Message) -> None:
        info = wire.part(request.get("params"), "clientInfo") or wire.part(
            wire.meta(request), wire.CLIENT_KEY
        )
        if isinstance(name := info.get("name"), str) and name.strip():
            self.session.settings.agent = agent_name(name)

    def _cancel(self, notice: Message) -> bool:
        """True if it was about a tool call, which the server knows by another id or not at all."""
        session, request_id = self.session, wire.part(notice, "params").get("requestId")
        if not isinstance(request_id, str | int):
            return False
        with self._lock:
            exchange = self._calls.pop(request_id, None)
            answered_at, on_cancel = self._just_answered.pop(request_id, (0.0, None))
            if exchange is not None:
                exchange.cancel(notice)
        if exchange is not None:
            self._wake(exchange)
            if exchange.on_cancel is not None:
                self.guard.first(exchange.on_cancel)
        elif self._forwarded.pop(request_id, None) is not None:
            session.upstream.forget(request_id)
        elif on_cancel is not None and time.monotonic() - answered_at < CROSSING_SECONDS:
            self.guard.first(on_cancel)
        session.downstream.answer(request_id, None)
        return exchange is not None

    def _wake(self, exchange: Exchange) -> None:
        if (call := exchange.withdraw()) is not None:
            self.session.workers.run(partial(self.session.gate.stop, call))

    def _answer_call(self, exchange: Exchange, response: Message | bytes) -> None:
        # Encoded first: if it cannot be, the call stays open for the error that follows.
        line = response if isinstance(response, bytes) else wire.encode(response)
        with self._lock:
            is_open = self._calls.get(exchange.id) is exchange
            if is_open:
                del self._calls[exchange.id]
                if exchange.on_cancel is not None:
                    self._just_answered[exchange.id] = (time.monotonic(), exchange.on_cancel)
                    if len(self._just_answered) > _MAX_CROSSING:
                        self._just_answered.popitem(last=False)
        if is_open:
            self.session.downstream.answer(exchange.id, line)

    def _from_server(self, message: Message, line: bytes) -> None:
        if message.get("method") == "notifications/tools/list_changed":
            self.session.catalog.changed()
        self.session.downstream.send(line)

    def _on_reply(self, request: Message, reply: Reply) -> None:
        session, method, result = self.session, request["method"], wire.part(reply.message, "result")
        if method == "initialize":
            self._version = result.get("protocolVersion")
        if method == "tools/list":
            note: Callable[[], None] = partial(session.pin, session.catalog.learn(result))
        elif method in _CONTENT:
            note = partial(self._label, request, reply)
        elif words := _own_words(method, result):
            note = partial(self._saw, words)
        else:
            self._answer(request, reply.line)
            return
        session.workers.run(partial(self._note_and_answer, request, reply, note))

    def _note_and_answer(self, request: Message, reply: Reply, note: Callable[[], None]) -> None:
        """Content that could not be labelled is withheld: later calls could not be traced to it."""
        try:
            note()
        except Exception as error:
            cause = error.message if isinstance(error, StayhandError) else type(error).__name__
            text = f"Stayhand could not record the server's reply, and withheld it. {cause}"
            self._answer(request, wire.error(request["id"], wire.INTERNAL_ERROR, text))
        else:
            self._answer(request, reply.line)

    def _label(self, request: Message, reply: Reply) -> None:
        result = wire.part(reply.message, "result")
        if request["method"].startswith("tasks/") and self.guard.suspended.overhear(request, reply):
            return
        if content := results.readable({"result": wire.part(result, "result") or result}):
            self._saw(content)

    def _saw(self, content: object) -> None:
        session = self.session
        run: RunSpec = {"id": session.settings.run, "agent": session.agent}
        session.gate.saw(run, content, f"mcp:{session.settings.server}")

    def _answer(self, request: Message, response: Message | bytes) -> None:
        if self._forwarded.pop(request["id"], None) is not None:
            self.session.downstream.answer(request["id"], response)


def _own_words(method: str, result: Json) -> str:
    """A server's instructions, or its list of resources or prompts, which the model may read as well."""
    listed = result.get(_LISTS.get(method, ""))
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    said = [result.get("instructions"), *(item.get(key) for item in items for key in _LISTED)]
    return "\n".join(text for text in said if isinstance(text, str))
