"""The server's side: which requests await a reply, and the promise that each one gets one."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue
from typing import Literal, NamedTuple, Protocol, cast

from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.wire import Message, RequestId
from stayhand.doors.mcp.proxy.workers import log

Mishap = Literal["not_sent", "connection", "timeout", "too_large"]


class Reply(NamedTuple):
    """The server's response, or an error that stands in for one."""

    message: Message
    line: bytes
    fault: Mishap | Literal["http"] | None = None
    status: int = 0  # with the fault "http"
    headers: Mapping[str, str] = {}


def stand_in(request_id: RequestId, fault: Mishap, why: str) -> Reply:
    code = wire.REQUEST_TIMEOUT if fault == "timeout" else wire.CONNECTION_CLOSED
    message = wire.error(request_id, code, why)
    return Reply(message, wire.encode(message), fault)


class Transport(Protocol):
    def start(self, upstream: Upstream) -> None:
        """Connect, and from now on report to `upstream`: `receive`, `resolve` and `closed`."""

    def send(self, message: Message, line: bytes, schema: Json) -> None:
        """Send one message. `schema` is the tool's input schema, for a call."""

    def close(self, seconds: float) -> None:
        """Disconnect, giving the server about this long for each step of its leaving."""


class Upstream:
    def __init__(
        self, transport: Transport, on_message: Callable[[Message, bytes], None], on_close: Callable[[], None]
    ) -> None:
        self.transport = transport
        self.gone: str | None = None  # why no more can be sent
        self._on_message = on_message
        self._on_close = on_close
        self._lock = threading.Lock()
        self._pending: dict[RequestId, Callable[[Reply], None]] = {}
        self._prefix = f"stayhand-{os.urandom(4).hex()}-"
        self._count = itertools.count(1)

    def own_id(self) -> str:
        return f"{self._prefix}{next(self._count)}"

    def awaits(self, request_id: RequestId) -> bool:
        return request_id in self._pending

    def tell(self, message: Message, line: bytes | None = None) -> None:
        """Send a notification or a response."""
        if self.gone is None:
            self.transport.send(message, line or wire.encode(message), {})

    def request(
        self, message: Message, line: bytes, on_reply: Callable[[Reply], None], schema: Json | None = None
    ) -> None:
        """Send a request. `on_reply` runs once, on a reading thread, so it must not wait."""
        with self._lock:
            gone = self.gone
            if gone is None:
                self._pending[message["id"]] = on_reply
        if gone is None:
            self.transport.send(message, line, schema or {})
        else:
            on_reply(stand_in(message["id"], "not_sent", gone))

    def ask(self, method: str, params: Json, seconds: float, schema: Json | None = None) -> Reply:
        """Make a request of the proxy's own, and wait for its reply."""
        replies: SimpleQueue[Reply] = SimpleQueue()
        message = wire.request(self.own_id(), method, params)
        self.request(message, wire.encode(message), replies.put, schema)
        try:
            return replies.get(timeout=seconds)
        except Empty:
            self.forget(message["id"])
            self.tell(wire.notification(wire.CANCELLED, {"requestId": message["id"]}))
            return stand_in(message["id"], "timeout", f"The server did not answer {method} in {seconds:g} s.")

    def forget(self, request_id: RequestId) -> Callable[[Reply], None] | None:
        with self._lock:
            return self._pending.pop(request_id, None)

    def resolve(self, reply: Reply) -> None:
        # A reply that nobody awaits is dropped. Relayed, it could pose as the result of a waiting call.
        if on_reply := self.forget(reply.message["id"]):
            on_reply(reply)

    def receive(self, line: bytes) -> None:
        value = None if isinstance(line, wire.Oversized) else wire.parse_lenient(line)
        if isinstance(value, dict):
            self._dispatch(cast(Message, value), wire.one_line(line))
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            for item in value:
                self._dispatch(item, wire.encode(item))
        else:
            self._unreadable(line)

    def closed(self, why: str) -> None:
        with self._lock:
            first, self.gone = self.gone is None, self.gone or why
            pending, self._pending = self._pending, {}
        for request_id, on_reply in pending.items():
            on_reply(stand_in(request_id, "connection", why))
        if first:
            self._on_close()

    def _dispatch(self, message: Message, line: bytes) -> None:
        answers = "result" in message or "error" in message
        if isinstance(message.get("method"), str) and not answers:
            self._on_message(message, line)
        elif wire.is_id(message.get("id")):
            self.resolve(Reply(message, line))
        elif "error" in message:
            self._on_message(message, line)
        else:
            self._unreadable(line)

    def _unreadable(self, line: bytes) -> None:
        oversized = isinstance(line, wire.Oversized)
        problem = f"larger than {wire.MAX_SERVER_BYTES:,} bytes" if oversized else "not valid JSON-RPC"
        log(f"The server wrote a line that is {problem}. It was not relayed.")
        if (request_id := wire.salvage_id(line)) is not None:
            fault: Mishap = "too_large" if oversized else "connection"
            self.resolve(stand_in(request_id, fault, f"The server's reply is {problem}."))
