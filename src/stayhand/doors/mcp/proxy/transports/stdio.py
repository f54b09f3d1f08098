"""A server that is a child process."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, cast

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.upstream import Upstream
from stayhand.doors.mcp.proxy.wire import Message
from stayhand.doors.mcp.proxy.workers import background
from stayhand.hosts.command import split_line

# With any of these a server could reach the store, answer for a person or forge a notice.
WITHHELD = (
    *("STAYHAND_TOKEN", "STAYHAND_DB", "STAYHAND_PROJECT_KEY"),
    *("STAYHAND_KEY_PASSPHRASE", "STAYHAND_WEBHOOK_SECRET", "STAYHAND_CLIENT_SECRET"),
    *("STAYHAND_SLACK_BOT_TOKEN", "STAYHAND_SLACK_APP_TOKEN"),
)
MAX_BACKLOG_BYTES = 4 * wire.MAX_CLIENT_BYTES


class StdioTransport:
    def __init__(self, command: Sequence[str], agent: str | None) -> None:
        self._command = split_line(command)
        # Taken now, before the proxy's options change its own environment.
        self._environment = {name: value for name, value in os.environ.items() if name not in WITHHELD}
        # A server that runs commands runs them for an agent, so `stayhand approvals approve` refuses it.
        self._environment["STAYHAND_AGENT"] = agent or "mcp-server"
        self._lock = threading.Lock()
        self._backlog: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = 0  # bytes
        self._closing = False

    def start(self, upstream: Upstream) -> None:
        program = shutil.which(self._command[0]) or self._command[0]
        try:
            self._process = subprocess.Popen(
                [program, *self._command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                process_group=0 if os.name == "posix" else None,  # so that it can be ended with its launcher
            )
        except OSError as error:
            raise InputError(
                "SERVER_UNAVAILABLE",
                f"Cannot start {self._command[0]}: {error.strerror}. Check the command after `--`, and PATH.",
            ) from None
        self._upstream = upstream
        self._input = cast(IO[bytes], self._process.stdin)
        self._reader = background(self._read)
        background(self._write_backlog)
        background(self._watch)

    def send(self, message: Message, line: bytes, schema: Json) -> None:
        """Never waits: a server that has stopped reading must not keep a cancellation from being seen."""
        data = line + b"\n"
        with self._lock:
            if self._closing:
                return
            if not self._queued and not (data := self._write_now(data)):
                return
            self._queued += len(data)
            self._backlog.put(data)
            stuck = self._queued > MAX_BACKLOG_BYTES
        if stuck:
            self._upstream.closed("The MCP server has stopped reading. See its log, then start it again.")

    def close(self, seconds: float) -> None:
        with self._lock:
            self._closing = True
            self._backlog.put(None)
        if self._exits(seconds):
            self._reader.join(seconds)  # a server that outlived its launcher has the same time to leave
        self._signal(signal.SIGTERM)
        ends = time.monotonic() + seconds
        while not (self._exits(0) and not self._signal(0)) and time.monotonic() < ends:
            time.sleep(0.02)
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
        self._reader.join(seconds)

    def _exits(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def _signal(self, number: int) -> bool:
        """Send it to the server's whole group. False if none of it is left."""
        if os.name != "posix":
            if number:
                self._process.terminate()
            return False
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _write_now(self, data: bytes) -> bytes:
        """Write what fits in the pipe, and return the rest."""
        if os.name != "posix":
            return data
        handle = self._input.fileno()
        os.set_blocking(handle, False)
        try:
            return data[os.write(handle, data) :]
        except OSError:
            return data
        finally:
            os.set_blocking(handle, True)

    def _write_backlog(self) -> None:
        try:
            while (data := self._backlog.get()) is not None:
                self._input.write(data)
                self._input.flush()
                with self._lock:
                    self._queued -= len(data)
            self._input.close()
        except OSError:
            self._ended()

    def _read(self) -> None:
        try:
            for line in wire.read_lines(cast(IO[bytes], self._process.stdout), wire.MAX_SERVER_BYTES):
                self._upstream.receive(line)
        finally:
            self._ended()

    def _watch(self) -> None:
        # A child may keep the output open after the server has died. After a clean exit, that child is the server.
        if self._process.wait() != 0:
            self._reader.join(2)
            self._ended()

    def _ended(self) -> None:
        try:
            how = f"exited with status {self._process.wait(0.3)}"
        except subprocess.TimeoutExpired:
            how = "closed its connection"
        self._upstream.closed(f"The MCP server {how}. See its log, then start it again.")
