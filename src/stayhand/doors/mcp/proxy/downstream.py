"""The client's side: whole lines out, and the replies to a batch gathered into one."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import IO

from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.wire import Message, RequestId


class Downstream:
    def __init__(self, output: IO[bytes]) -> None:
        self.gone = False  # it has closed either pipe, so it cannot be counted on to read anything
        self._output = output
        self._lock = threading.RLock()
        self._batches: dict[RequestId, tuple[set[RequestId], list[bytes]]] = {}

    def send(self, message: Message | bytes) -> None:
        line = message if isinstance(message, bytes) else wire.encode(message)
        with self._lock:
            try:
                self._output.write(line + b"\n")
                self._output.flush()
            except (OSError, ValueError):
                self.gone = True

    def open_batch(self, request_ids: Iterable[RequestId]) -> None:
        batch: tuple[set[RequestId], list[bytes]] = (set(request_ids), [])
        with self._lock:
            self._batches.update(dict.fromkeys(batch[0], batch))

    def answer(self, request_id: RequestId, message: Message | bytes | None) -> None:
        """Send a request's reply. None says that it was cancelled, and gets none."""
        with self._lock:
            if (batch := self._batches.pop(request_id, None)) is None:
                if message is not None:
                    self.send(message)
                return
            open_ids, lines = batch
            open_ids.remove(request_id)
            if message is not None:
                lines.append(message if isinstance(message, bytes) else wire.encode(message))
            if lines and not open_ids:
                self.send(b"[" + b",".join(lines) + b"]")
