"""Requests to the server. Any of them may be sent twice: the server acts on each once.

It stands on `http.client`, since a hook starts a process for each call and `httpx` takes longer to import than
all the rest of it.
"""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from stayhand.core.errors import (
    ForbiddenError,
    InputError,
    NotFoundError,
    RefusedError,
    StayhandError,
    StoreError,
)
from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.remote.wire import MAX_BODY_BYTES, PREFIX, is_loopback

CONNECT_SECONDS = 5
REPLY_SECONDS = 20
RETRY_SECONDS = 2.0
# The faults that end by themselves.
PASSING = ("SERVER_UNREACHABLE", "STORE_UNAVAILABLE", "STORE_BUSY")
_MAX_IDLE = 8
_IDLE_SECONDS = 20  # a router may forget a quiet connection, and then a request on it only times out
_MAX_REPLY_BYTES = 4 * MAX_BODY_BYTES
_ERRORS: dict[int, type[StayhandError]] = {
    400: InputError,
    401: ForbiddenError,
    403: ForbiddenError,
    404: NotFoundError,
    409: RefusedError,
    413: InputError,
    429: ForbiddenError,
}


class Hangup:
    """Lets another thread end a request that waits."""

    def __init__(self) -> None:
        self.wanted = threading.Event()
        self.line: socket.socket | None = None

    def __call__(self) -> None:
        self.wanted.set()
        if line := self.line:
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)  # beneath TLS, which the reader still uses


class Client:
    def __init__(self, url: str, token: str | None) -> None:
        self.token = (token or "").strip()
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("http", "https") or parts.path.strip("/") or "@" in parts.netloc:
            raise InputError(
                "BAD_INPUT",
                "STAYHAND_URL must be a server's address alone, such as https://stayhand.example.com.",
            )
        if parts.scheme == "http" and not is_loopback(host):
            raise InputError(
                "TLS_REQUIRED", "Over http:// the token would cross the network in the clear. Use https://."
            )
        if not (self.token.isascii() and self.token.isprintable()):
            raise InputError(
                "BAD_INPUT", "STAYHAND_TOKEN is not a token. Copy it again, with nothing around it."
            )
        self.url = f"{parts.scheme}://{parts.netloc.lower()}"
        self._secure, self._host, self._port = parts.scheme == "https", host, port
        self._headers = {"Content-Type": "application/json"}
        if self.token:
            self._headers["Authorization"] = f"Bearer {self.token}"
        self._pid = os.getpid()
        self._idle: list[tuple[HTTPConnection, float]] = []  # each with when it becomes stale
        self._tls: Any = None

    def ask(self, method: str, body: Json | bytes) -> Any:
        """The server's answer. A lost connection is tried again for a moment, as a restart takes one."""
        data = body if isinstance(body, bytes) else encode(body)
        deadline, pause = None, 0.05
        while True:
            try:
                return self.ask_once(method, data)
            except StoreError as error:
                deadline = deadline or time.monotonic() + RETRY_SECONDS
                waited_enough = error.code == "STORE_BUSY" or isinstance(error.__cause__, TimeoutError)
                if error.code not in PASSING or waited_enough or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 0.5)

    def ask_once(self, method: str, data: bytes, patience: float = 0, hangup: Hangup | None = None) -> Any:
        """`patience` is how long the server was asked to hold the request."""
        connection = None
        try:
            connection = self._connection()
            connection.sock.settimeout(REPLY_SECONDS + patience)
            if hangup:
                hangup.line = connection.sock
                if hangup.wanted.is_set():
                    raise ConnectionAbortedError("given up")
            # `http.client` would send the head apart from the body, and so wake the server twice.
            pieces: list[bytes] = []
            connection.send = pieces.append  # type: ignore[method-assign,assignment]
            connection.request("POST", PREFIX + method, data, self._headers)
            del connection.send
            connection.sock.sendall(b"".join(pieces))
            response = connection.getresponse()
            reply = response.read(_MAX_REPLY_BYTES)
            # A line that may yet be hung up must not carry another thread's request.
            if hangup:
                hangup.line = None
            if response.isclosed() and connection.sock and not (hangup and hangup.wanted.is_set()):
                self._idle.append((connection, time.monotonic() + _IDLE_SECONDS))
                connection = None
        except (OSError, HTTPException, UnicodeError) as error:
            self.close()  # the others have most likely ended too
            raise self._unreachable(getattr(error, "strerror", None) or str(error)) from error
        finally:
            if connection:
                connection.close()
        self.close(keep=_MAX_IDLE)
        return self._read(response.status, reply)

    def _connection(self) -> HTTPConnection:
        if self._pid != os.getpid():  # a forked child must not read its parent's replies
            self._pid, self._idle = os.getpid(), []
        with suppress(IndexError):
            connection, stale_at = self._idle.pop()
            if time.monotonic() < stale_at:
                return connection
            connection.close()
        if self._secure:
            import ssl

            self._tls = self._tls or ssl.create_default_context()
            connection = HTTPSConnection(
                self._host, self._port or 443, timeout=CONNECT_SECONDS, context=self._tls
            )
        else:
            connection = HTTPConnection(self._host, self._port or 80, timeout=CONNECT_SECONDS)
        connection.connect()
        return connection

    def _read(self, status: int, reply: bytes) -> object:
        try:
            said = json.loads(reply)
            if status == 200:
                return said["value"]
            code, message = str(said["error"]["code"]), str(said["error"]["message"])
        except (ValueError, KeyError, TypeError, RecursionError):  # a reverse proxy, or some other service
            if status == 413:
                raise InputError(
                    "TOO_LARGE", "A proxy before the server refused so large a request."
                ) from None
            raise self._unreachable(f"HTTP {status}, and no reply of Stayhand's") from None
        raise _ERRORS.get(status, StoreError)(code, message)

    def _unreachable(self, why: str) -> StoreError:
        return StoreError(
            "SERVER_UNREACHABLE",
            f"The server {self.url} cannot be reached ({visible(why[:200])}). "
            "Check STAYHAND_URL, and that `stayhand serve` runs there.",
        )

    def close(self, keep: int = 0) -> None:
        with suppress(IndexError):
            while len(self._idle) > keep:
                self._idle.pop(0)[0].close()


def encode(body: object) -> bytes:
    try:
        data = json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode(errors="surrogatepass")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError("BAD_INPUT", f"That cannot be sent as JSON ({type(error).__name__}).") from None
    if len(data) > MAX_BODY_BYTES:
        raise InputError("TOO_LARGE", f"The request is larger than {MAX_BODY_BYTES:,} bytes. Send less.")
    return data
