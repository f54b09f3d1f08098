"""What every request passes before it reaches a route: host, origin, identity and size, in that order.

It is one middleware, so a new route is closed until it is listed as public.
"""

from __future__ import annotations

from functools import lru_cache, partial

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stayhand.core.errors import ForbiddenError, InputError, StayhandError
from stayhand.core.values import check_arguments, parse_json
from stayhand.doors.web.access import Access
from stayhand.doors.web.errors import TooLargeError
from stayhand.doors.web.failures import error_response
from stayhand.doors.web.options import Options, split_host
from stayhand.remote import wire

MAX_BODY_BYTES = 256 * 1024
# Path prefix -> its own limit. Such a route parses its body itself.
LARGE_BODIES: dict[str, int] = {wire.PREFIX: wire.MAX_BODY_BYTES}
# These hold nothing of the project, or check a secret themselves.
PUBLIC = {("GET", "/login"), ("POST", "/api/session"), ("GET", "/openapi.json"), ("GET", "/health")}

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Perimeter:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._check_address = lru_cache(maxsize=64)(partial(_check_address, access.options))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, static = Request(scope, receive), scope["path"].startswith("/static/")
        gate = scope["path"].startswith(wire.GATE_PREFIX)

        async def send_hardened(message: Message) -> None:
            # A ruling goes to no browser, and these headers cost each side more than the ruling's own text.
            if message["type"] == "http.response.start" and not (gate and message["status"] == 200):
                caching = {"Cache-Control": "no-cache" if static else "no-store"}
                MutableHeaders(scope=message).update(HEADERS | caching)
            await send(message)

        try:
            self._check_address(request.headers.get("host", "").lower(), request.headers.get("origin"))
            if not static and (request.method, scope["path"]) not in PUBLIC:
                known = self._access.recognise(request) if gate else None  # its route confirms the token
                request.state.holder = known or await run_in_threadpool(self._access.identify, request)
            unread = [await _read_body(request)]
        except StayhandError as error:
            await error_response(request, error)(scope, receive, send_hardened)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        await self._app(scope, receive_again, send_hardened)


def _check_address(options: Options, host: str, origin: str | None) -> None:
    if (parts := split_host(host)) is None or not options.answers_to(parts[0]):
        raise ForbiddenError(
            "HOST_REFUSED", "This server does not answer to that name. Name it with `serve --url`."
        )
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", options.url):
        raise ForbiddenError("ORIGIN_REFUSED", "Another site sent this request. Use the dashboard itself.")


async def _read_body(request: Request) -> bytes:
    own = next(
        (size for start, size in LARGE_BODIES.items() if request.scope["path"].startswith(start)), None
    )
    limit = own or MAX_BODY_BYTES
    too_large = TooLargeError("TOO_LARGE", f"The body is larger than {limit:,} bytes. Send less.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    if body and own is None:
        if "json" not in request.headers.get("content-type", "").lower():
            raise InputError("BAD_INPUT", "Send the body as JSON, with `Content-Type: application/json`.")
        # The routes' parser would take the last of two answers, and choke on deep nesting.
        check_arguments({"body": parse_json(bytes(body), "The body")})
    return bytes(body)
