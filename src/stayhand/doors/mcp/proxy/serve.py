"""The proxy as a process: taking over stdio, and leaving in good order whichever side goes first."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

from stayhand.calls.protocol import Gate
from stayhand.core.config import Config
from stayhand.core.errors import InputError
from stayhand.doors.mcp.proxy import identity, wire
from stayhand.doors.mcp.proxy.relay import Relay
from stayhand.doors.mcp.proxy.session import Settings
from stayhand.doors.mcp.proxy.transports import headers
from stayhand.doors.mcp.proxy.upstream import Transport
from stayhand.doors.mcp.proxy.workers import background, log

# How long calls in flight may take to finish, once the client has closed our input.
DRAIN_SECONDS = 5.0
_EXIT_SECONDS = 2.0


def choose_server(
    command: Sequence[str], url: str | None, header_options: Sequence[str], agent: str | None = None
) -> tuple[Transport, str]:
    """The transport that the command line asks for, and the server's default name."""
    if bool(command) == (url is not None):
        raise InputError("BAD_INPUT", "Name one server: its command after `--`, or its address with --url.")
    if url is not None:
        from stayhand.doors.mcp.proxy.transports.http import HttpTransport

        return HttpTransport(url, headers.from_options(header_options)), identity.name_for_url(url)
    if header_options:
        raise InputError("BAD_INPUT", "--header goes with --url. A command reads its own environment.")
    from stayhand.doors.mcp.proxy.transports.stdio import StdioTransport

    return StdioTransport(command, agent), identity.name_for_command(command)


def serve(gate: Gate, config: Callable[[], Config], settings: Settings, transport: Transport) -> int:
    """Relay until one side goes. The exit status is 1 if that was the server."""
    endings: SimpleQueue[str] = SimpleQueue()
    source, output = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    relay = Relay(gate, config, settings, transport, output, lambda: endings.put("server"))
    session = relay.session
    transport.start(session.upstream)
    _shield_stdio()
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, lambda *_: endings.put("signal"))
    background(lambda: _read_client(source, relay, endings))

    ending = endings.get()
    if ending == "server":
        log(session.upstream.gone or "")
    else:
        session.downstream.gone = True
    relay.release_waiting()
    hurried = ending == "signal" or (ending == "client" and not _drain(relay, endings))
    transport.close(_EXIT_SECONDS / 4 if hurried else _EXIT_SECONDS)
    session.upstream.closed("The proxy was stopped.")
    session.workers.wait_until_idle(DRAIN_SECONDS)
    relay.guard.suspended.close()
    with suppress(OSError):
        output.close()
    return 1 if ending == "server" else 0


def _shield_stdio() -> None:
    """From here on, a stray print or a notice's command cannot touch the client's pipes."""
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    with suppress(OSError):
        os.dup2(2, 1)


def _read_client(source: IO[bytes], relay: Relay, endings: SimpleQueue[str]) -> None:
    try:
        with suppress(OSError):
            for line in wire.read_lines(source, wire.MAX_CLIENT_BYTES):
                relay.from_client(line)
    finally:
        endings.put("client")


def _drain(relay: Relay, endings: SimpleQueue[str]) -> bool:
    """Let what is in flight finish, as many servers drop it when their input closes. False if cut short."""
    ends = time.monotonic() + DRAIN_SECONDS
    while not relay.is_idle() and time.monotonic() < ends:
        with suppress(Empty):
            endings.get(timeout=0.02)
            return False
    return True
