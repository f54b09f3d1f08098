"""A relay on loopback, between a client and a server of the test's own, that can lose a reply."""

import socket
import threading
from contextlib import suppress


class Relay:
    """`target` is a Unix socket's path, or a port on loopback."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._faults = []
        self._open = []
        self.lost = 0
        self.round_trips = 0
        self._answered = True
        self.down = False
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_reply(self, to: bytes):
        """The next request with these bytes reaches the server; the connection then ends in place of its reply."""
        self._faults.append((to, "reply"))

    def lose_request(self, holding: bytes):
        self._faults.append((holding, "request"))

    def freeze(self, at: bytes):
        """The next request with these bytes goes nowhere, and its connection stays open."""
        self._faults.append((at, "freeze"))

    def cut(self):
        """End every connection, and each new one until `down` is cleared."""
        self.down = True
        _end(*self._open)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                local = isinstance(self._target, int)
                server = socket.socket(socket.AF_INET if local else socket.AF_UNIX)
                self._open += [client, server]
                server.connect(("127.0.0.1", self._target) if local else str(self._target))
                for each in (client, server) if local else (client,):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                doomed = threading.Event()
                for half in (self._requests, self._replies):
                    threading.Thread(target=half, args=(client, server, doomed), daemon=True).start()

    def _requests(self, client, server, doomed):
        with suppress(OSError):
            while data := client.recv(65536):
                self.round_trips += self._answered
                self._answered = False
                if self._faults and self._faults[0][0] in data:
                    fault = self._faults.pop(0)[1]
                    self.lost += 1
                    if fault == "request":
                        break
                    if fault == "freeze":
                        continue
                    doomed.set()
                server.sendall(data)
        _end(client, server)

    def _replies(self, client, server, doomed):
        with suppress(OSError):
            while (data := server.recv(65536)) and not doomed.is_set():
                self._answered = True
                client.sendall(data)
        _end(client, server)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        _end(self._listener, *self._open)
        for each in (self._listener, *self._open):
            each.close()


def _end(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
