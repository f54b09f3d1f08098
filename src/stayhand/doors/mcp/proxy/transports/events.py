"""Server-sent events, read as bytes: splitting them as text would also cut at U+2028 inside a string."""

from __future__ import annotations

from collections.abc import Iterator

from stayhand.doors.mcp.proxy import wire


class TooLargeError(Exception):
    """A body or an event is past the limit."""


class EventReader:
    """Feed it a stream's chunks. It remembers what is needed to resume the stream."""

    def __init__(self) -> None:
        self.last_id: str | None = None
        self.retry_seconds = 1.0
        self.restart()

    def restart(self) -> None:
        """Drop the half-read event of a stream that broke."""
        self._line = bytearray()
        self._data = bytearray()
        self._kind = b""
        self._id = self.last_id
        self._after_return = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """The data of each message event that this chunk completes."""
        if not chunk:
            return
        pieces = (chunk.removeprefix(b"\n") if self._after_return else chunk).splitlines(keepends=True)
        self._after_return = chunk.endswith(b"\r")
        for piece in pieces:
            self._line += piece
            if len(self._line) + len(self._data) > wire.MAX_SERVER_BYTES:
                raise TooLargeError
            if piece.endswith((b"\r", b"\n")):
                line, self._line = bytes(self._line).rstrip(b"\r\n"), bytearray()
                if line:
                    self._field(line.removeprefix(b"\xef\xbb\xbf"))
                elif data := self._finish():
                    yield data

    def _field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value + b"\n"
        elif name == b"event":
            self._kind = value
        elif name == b"id" and value.isascii() and value.decode().isprintable():
            self._id = value.decode().strip() or None
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_seconds = max(int(value) / 1000, 0.05)

    def _finish(self) -> bytes:
        data = bytes(self._data).strip() if self._kind in (b"", b"message") else b""
        self.last_id, self._data, self._kind = self._id, bytearray(), b""
        return data
