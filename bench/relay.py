"""A slow network in front of a Unix socket: a relay on loopback that delays requests and counts round trips."""

from __future__ import annotations

import multiprocessing
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_longlong
from pathlib import Path

_PROCESSES = multiprocessing.get_context("fork")


@contextmanager
def delayed(target: Path, seconds: float) -> Iterator[tuple[int, Callable[[], int]]]:
    """The relay's port, and a way to read how many round trips it has carried."""
    trips = _PROCESSES.RawValue(c_longlong)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = _PROCESSES.Process(target=_relay, args=(listener, target, seconds, trips), daemon=True)
        process.start()
        try:
            yield listener.getsockname()[1], lambda: trips.value
        finally:
            process.kill()
            process.join()


def _relay(listener: socket.socket, target: Path, delay: float, trips: c_longlong) -> None:
    """Each chunk is late by `delay` from its own arrival, so what is sent together is delayed once.

    A round trip begins when a client sends after it has heard. `select`, since `epoll` rounds up to 1 ms.
    """
    peers: dict[socket.socket, socket.socket] = {}
    has_heard: dict[socket.socket, bool] = {}  # by client
    in_flight: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        timeout = max(0, in_flight[0][0] - time.monotonic()) if in_flight else None
        for line in select.select([listener, *peers], [], [], timeout)[0]:
            if line is listener:
                client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                server.connect(str(target))
                peers[client], peers[server], has_heard[client] = server, client, True
                continue
            data = b""
            with suppress(OSError):
                data = line.recv(65536)
            peer = peers[line] if data else peers.pop(line)
            if line in has_heard:
                trips.value += bool(data) and has_heard[line]
                has_heard[line] = False
                in_flight.append((time.monotonic() + delay, peer, data))
            else:
                has_heard[peer] = True
                _pass_on(peer, data)
        while in_flight and in_flight[0][0] <= time.monotonic():
            _pass_on(*in_flight.popleft()[1:])


def _pass_on(line: socket.socket, data: bytes) -> None:
    with suppress(OSError):
        if data:
            line.sendall(data)
        else:
            line.shutdown(socket.SHUT_RDWR)
