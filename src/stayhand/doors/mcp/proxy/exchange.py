"""One `tools/call` request of the client, from its arrival until it is answered or cancelled."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from stayhand.calls.protocol import Call
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import results, wire
from stayhand.doors.mcp.proxy.upstream import Reply, Upstream
from stayhand.doors.mcp.proxy.wire import Message, RequestId

_SAFE_INTEGER = 2**53  # past it, a JavaScript server would answer with another id


class Exchange:
    def __init__(
        self, message: Message, upstream: Upstream, on_answer: Callable[[Exchange, Message | bytes], None]
    ) -> None:
        self.message = message
        self.id: RequestId = message["id"]
        self.params: Json = message["params"]
        self.tool: str = self.params["name"]
        self.args: Json = self.params.get("arguments") or {}
        self.cancellation: Json | None = None  # the params of the client's notice
        self.waiting: Call | None = None  # while a person is being asked
        self.sent_as: RequestId | None = None
        self.on_cancel: Callable[[], object] | None = None  # for a cancellation that crosses the answer
        self.response: Message | Reply | None = None  # once it has been answered
        self._withdrawn = False
        self._upstream = upstream
        self._on_answer = on_answer
        self._lock = threading.RLock()
        self._replies: SimpleQueue[Reply | None] = SimpleQueue()
        self._on_reply: Callable[[Reply], None] = self._replies.put

    @property
    def cancelled(self) -> bool:
        return self.cancellation is not None

    def send(self, args: Json, schema: Json) -> bool:
        """Send the call, unless it has been cancelled. It is encoded afresh from what the gate saw."""
        with self._lock:
            if self.cancelled or self._withdrawn:
                return False
            usable = isinstance(self.id, str) or abs(self.id) < _SAFE_INTEGER
            first = self.sent_as is None and usable and not self._upstream.awaits(self.id)
            self.sent_as = self.id if first else self._upstream.own_id()
            params = {**self.params, "arguments": args} if args else self.params
            message: Message = {**self.message, "id": self.sent_as, "params": params}
            self._upstream.request(message, wire.encode(message), self._replied, schema)
            return True

    def reply(self, seconds: float | None) -> Reply | None:
        """The server's reply. None if the time runs out, or at the moment of a cancellation."""
        try:
            return self._replies.get(timeout=seconds)
        except Empty:
            return None

    def reply_by(self, deadline: float) -> Reply | None:
        """The server's reply, if it comes by this monotonic time. A cancellation does not end the wait."""
        while (left := deadline - time.monotonic()) > 0:
            if reply := self.reply(left):
                return reply
        return None

    def divert(self, on_reply: Callable[[Reply], None]) -> None:
        """Stop waiting, and hand the reply to `on_reply` if it ever comes."""
        with self._lock:
            self._on_reply = on_reply
            while not self._replies.empty():
                if reply := self._replies.get():
                    on_reply(reply)

    def cancel(self, notice: Message) -> None:
        """See that it is never sent from now on, and wake its operation, which tells the server."""
        with self._lock:
            self.cancellation = wire.part(notice, "params")
            self._replies.put(None)

    def when_cancelled(self, report: Callable[[], object]) -> bool:
        """Leave a report for a cancellation that comes from now on. False if one has come already."""
        with self._lock:
            if not self.cancelled:
                self.on_cancel = report
            return not self.cancelled

    def withdraw(self) -> Call | None:
        """If it waits for a person, see that it is never sent, and return it for the gate to stop."""
        with self._lock:
            call = self.waiting
            self._withdrawn |= call is not None
            return call

    def recall(self) -> None:
        """Tell the server to stop, if it has the call."""
        if self.sent_as is not None and self._upstream.awaits(self.sent_as):
            params = {**(self.cancellation or {"reason": "timed out"}), "requestId": self.sent_as}
            self._upstream.tell(wire.notification(wire.CANCELLED, params))

    def answer(self, response: Message | Reply) -> None:
        self.response = response
        if not isinstance(response, Reply):
            self._on_answer(self, {**response, "id": self.id})
        elif response.message["id"] == self.id:
            self._on_answer(self, response.line)
        else:
            self.answer(response.message)

    def refuse(self, code: str, text: str, **details: str | None) -> None:
        self.answer(results.refusal(self.message, code, text, **details))

    def _replied(self, reply: Reply) -> None:
        with self._lock:
            self._on_reply(reply)
