"""Running the application: in the foreground for `stayhand serve`, or on a thread beside other work."""

from __future__ import annotations

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from stayhand.core.errors import InputError, RefusedError
from stayhand.doors.web import addresses
from stayhand.doors.web.app import create_app
from stayhand.doors.web.options import Options, sign_in_link
from stayhand.project import Project
from stayhand.record.actors import Actor

_BACKLOG = 2048


class Server(uvicorn.Server):
    """It listens as soon as it is made, so `url` and `link` work even before `serve_forever` runs."""

    def __init__(self, project: Project, options: Options) -> None:
        _check_certificate(options)
        project.config()
        self._listener = _listen(options)
        try:
            self._who = project.keys.start_serving()
        except BaseException:
            self._listener.close()
            raise
        self._project = project
        self.app = create_app(project, options, self._who)
        self.port: int = self._listener.getsockname()[1]
        self.url = options.origin(self.port)
        self._address = addresses.note(project.root, self.url)
        config = uvicorn.Config(
            self.app,
            ws="none",
            log_config=None,
            access_log=False,  # it would print a sign-in link's code
            server_header=False,
            proxy_headers=options.behind_proxy,
            ssl_certfile=options.tls_cert,
            ssl_keyfile=options.tls_key,
            backlog=_BACKLOG,
            timeout_keep_alive=30,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)

    def link(self) -> str:
        """A new one-time link, which signs in the person who runs the server."""
        return sign_in_link(self.url, self._project.tokens.link(actor=Actor(who=self._who)))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Waiting calls, open pages and running proofs would each keep the server from ending.
        self.app.state.waitroom.close()
        self.app.state.live.close()
        self.app.state.stopping.set()
        with suppress(OSError):
            self._address.unlink()
        await super().shutdown(sockets)
        self.app.state.turns.close()

    def serve_forever(self) -> None:
        self.run([self._listener])


@contextmanager
def in_background(project: Project, options: Options | None = None) -> Iterator[Server]:
    """Serve for the length of the block, by default on a free port of the loopback interface."""
    server = Server(project, options or Options(port=0))
    thread = threading.Thread(target=server.serve_forever, name="stayhand-serve", daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.should_exit = True
        thread.join()


def _listen(options: Options) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        listener = socket.create_server((options.host, options.port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        raise RefusedError(
            "CANNOT_LISTEN",
            f"Cannot listen on {options.host}:{options.port}: {getattr(error, 'strerror', error)}. "
            "Choose another --port or --host, or end the server that has it.",
        ) from None
    # Inherited by each connection. Without it a reply's second packet waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(options: Options) -> None:
    if options.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(options.tls_cert, options.tls_key, "")
        except OSError as error:
            raise InputError(
                "BAD_INPUT",
                f"Cannot load the certificate {options.tls_cert}: {error.strerror}. "
                "Give PEM files that belong together, the key with no passphrase.",
            ) from None
