"""A real HTTP service on the loopback interface, which counts its effects and misbehaves to order.

POST /payments/REF?key=K    pays, however often it is asked; with `&once`, only once for each key
GET  /payments/REF?key=K    the payment made with that key, or 404. A key that was not found is void.
GET  /balance/REF           a read
"""

from __future__ import annotations

import json
import threading
from collections import Counter, defaultdict, deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import parse_qs, urlsplit


class Trouble(NamedTuple):
    """How one request is treated. "drop" sends no reply, "cut" half of one, and "hold" waits for `release`."""

    status: int = 200
    effect: Literal["none", "at once", "late"] = "none"  # "late": after the hold
    reply: Literal["send", "drop", "cut", "hold"] = "send"
    headers: tuple[tuple[str, str], ...] = ()
    body: Any = None


class Bank(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.effects: Counter[str] = Counter()  # by reference
        self.keys: defaultdict[str, list[str]] = defaultdict(list)  # of every payment or read that came
        self._troubles: defaultdict[str, deque[Trouble]] = defaultdict(deque)
        self._paid: dict[str, bool] = {}  # by key; False once void
        self._changed = threading.Condition()
        self._held: Counter[str] = Counter()
        self._released: set[str] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        for ref in list(self._held):
            self.release(ref)
        self.server_close()

    def trouble(self, ref: str, *troubles: Trouble) -> None:
        """Set how the next requests about a reference are treated."""
        self._troubles[ref] = deque(troubles)

    def release(self, ref: str) -> None:
        """Let held requests go on, and wait for their late effects."""
        with self._changed:
            self._released.add(ref)
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._held[ref])

    def await_request(self, ref: str) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self.keys[ref], timeout=60):
                raise TimeoutError(f"no request about {ref} came")

    def look_up(self, key: str) -> bool:
        with self._changed:
            return self._paid.setdefault(key, False)

    def serve(self, ref: str, key: str, *, pays: bool, once: bool) -> Trouble:
        with self._changed:
            self.keys[ref].append(key)
            trouble = self._troubles[ref].popleft() if self._troubles[ref] else Trouble(effect="at once")
            if pays and trouble.effect == "at once":
                self._pay(ref, key, once)
            self._changed.notify_all()
            if trouble.reply == "hold":
                self._held[ref] += 1
                self._changed.wait_for(lambda: ref in self._released)
                if pays and trouble.effect == "late":
                    self._pay(ref, key, once)
                self._held[ref] -= 1
                self._changed.notify_all()
        return trouble

    def _pay(self, ref: str, key: str, once: bool) -> None:
        if self._paid.get(key) is None or (self._paid[key] and not once):
            self._paid[key] = True
            self.effects[ref] += 1


class _Handler(BaseHTTPRequestHandler):
    server: Bank

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        _, kind, ref = url.path.split("/")
        query = parse_qs(url.query, keep_blank_values=True)
        key, pays = query.get("key", [""])[0], self.command == "POST"
        if kind == "payments" and not pays:
            found = self.server.look_up(key)
            trouble = Trouble() if found else Trouble(404, body={"detail": "Not Found"})
        else:
            trouble = self.server.serve(ref, key, pays=pays, once="once" in query)
        body = json.dumps({"id": ref, "key": key} if trouble.body is None else trouble.body).encode()
        with suppress(OSError):  # the client may be long gone
            if trouble.reply != "drop":
                self.send_response(trouble.status)
                for name, value in (*trouble.headers, ("Content-Length", str(len(body)))):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if trouble.reply == "cut" else body)

    do_GET = do_POST

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client that was killed as it connected
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass
