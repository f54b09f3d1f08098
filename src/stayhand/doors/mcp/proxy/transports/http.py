"""A server that is reached by streamable HTTP, in either generation of the protocol."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Coroutine, Mapping
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

import httpx2

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.transports import headers as header_rules
from stayhand.doors.mcp.proxy.transports import network
from stayhand.doors.mcp.proxy.transports.events import EventReader, TooLargeError
from stayhand.doors.mcp.proxy.transports.sign_in import SignIn, SignInError
from stayhand.doors.mcp.proxy.upstream import Mishap, Reply, Upstream, stand_in
from stayhand.doors.mcp.proxy.wire import Message, RequestId
from stayhand.doors.mcp.proxy.workers import background, log

_HANDSHAKE_SECONDS = 30
_RESUMPTIONS = 3
_INITIALIZED = "notifications/initialized"
_SESSION = "mcp-session-id"
_BROKEN = (httpx2.HTTPError, OSError, TooLargeError, SignInError)
# The protocol says 404 for a session that has ended. Many servers say 400, in words such as these.
_NO_SESSION = (
    rb"(?i)session[ _-]?id|(?:no|valid|unknown|expired) session|session (?:not|has|is|exp)|not initiali[sz]ed"
)
_ADVICE = {
    401: " Check the credentials given with --header.",
    403: " Check what the credentials given with --header may do.",
    404: " Check the URL.",
}


def check_url(url: str) -> str:
    try:
        valid = (
            httpx2.URL(url).scheme in ("http", "https") and urlsplit(url).hostname and urlsplit(url).port != 0
        )
    except (httpx2.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise InputError(
            "BAD_INPUT", "A server's URL must be a whole address, such as https://example.com/mcp."
        )
    return url


class HttpTransport:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = httpx2.URL(check_url(url))
        self._headers = {
            **headers,
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
        }
        has_credentials = "authorization" in headers or self._url.userinfo
        self._sign_in = None if has_credentials else SignIn(url)
        self._session: dict[str, str] = {}  # the headers that the handshake agreed
        self._hello: Message | None = None
        self._handshake = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._exchanges: dict[RequestId, asyncio.Task[None]] = {}
        self._listener: asyncio.Task[None] | None = None

    def start(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._client = network.client()
        self._loop = asyncio.new_event_loop()
        background(self._loop.run_forever)

    def send(self, message: Message, line: bytes, schema: Json) -> None:
        self._loop.call_soon_threadsafe(self._begin, message, line, schema)

    def close(self, seconds: float) -> None:
        with suppress(*_BROKEN):
            asyncio.run_coroutine_threadsafe(self._leave(), self._loop).result(seconds)

    def _spawn(self, work: Coroutine[object, object, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _begin(self, message: Message, line: bytes, schema: Json) -> None:
        if message.get("method") == wire.CANCELLED and self._hello is None:
            # Stateless HTTP has no such notification: closing the request's stream says it.
            request_id = wire.part(message, "params").get("requestId")
            if isinstance(request_id, str | int) and (task := self._exchanges.get(request_id)):
                task.cancel()
            return
        task = self._spawn(self._deliver(message, line, schema))
        if "method" in message and "id" in message:
            self._exchanges[message["id"]] = task
            task.add_done_callback(lambda done: self._finished(message["id"], done))

    def _finished(self, request_id: RequestId, task: asyncio.Task[None]) -> None:
        """However an exchange ended, its request is not left waiting."""
        error = None if task.cancelled() else task.exception()
        if self._exchanges.get(request_id) is task:
            del self._exchanges[request_id]
            cause = f" ({type(error).__name__})" if error else ""
            why = f"The connection to the server ended without a reply{cause}."
            self._upstream.resolve(stand_in(request_id, "connection", why))

    async def _deliver(self, message: Message, line: bytes, schema: Json) -> None:
        if message.get("method") == "initialize":
            async with self._handshake:
                self._hello, self._session = message, {}
                await self._post(message, line, {})
        elif message.get("method") == _INITIALIZED:
            async with self._handshake:
                await self._post(message, line, self._session)
            self._listen()
        elif wire.VERSION_KEY in wire.meta(message):
            await self._post(message, line, header_rules.mirrored(message, schema))
        else:
            async with self._handshake:
                session = self._session
            if not await self._post(message, line, session, renewable=_SESSION in session):
                await self._renew(session)
                await self._post(message, line, self._session)

    async def _renew(self, expired: dict[str, str]) -> None:
        """Shake hands again. Over stdio the client cannot be told that its session has ended."""
        async with self._handshake:
            if self._session is expired and self._hello is not None:
                hello: Message = {**self._hello, "id": self._upstream.own_id()}
                done = wire.notification(_INITIALIZED, {})
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    await self._post(hello, wire.encode(hello), {})
                    await self._post(done, wire.encode(done), self._session)
                self._listen()

    async def _open(self, method: str, headers: Mapping[str, str], body: bytes = b"") -> httpx2.Response:
        if self._sign_in is None:
            return await self._send(method, headers, body, None)
        token = await self._sign_in.token()
        response = await self._send(method, headers, body, token)
        if response.status_code not in (401, 403):
            return response
        # It was not processed, so even a write may be sent again with a fresh token.
        self._sign_in.note_rejection(response)
        try:
            if (fresh := await self._sign_in.token(token, response)) == token:
                return response
        except SignInError:
            await response.aclose()
            raise
        await response.aclose()
        response = await self._send(method, headers, body, fresh)
        if response.status_code in (401, 403):
            self._sign_in.note_rejection(response)
        return response

    async def _send(
        self, method: str, headers: Mapping[str, str], body: bytes, token: str | None
    ) -> httpx2.Response:
        headers = {**headers, "authorization": f"Bearer {token}"} if token else headers
        url = self._url
        for _ in range(3):
            request = self._client.build_request(
                method, url, headers={**self._headers, **headers}, content=body
            )
            response = await self._client.send(request, stream=True)
            url = response.next_request.url if response.next_request else url
            # Only a redirect that keeps the method and the origin: the headers hold credentials.
            if response.status_code not in (307, 308) or _origin(url) != _origin(self._url):
                break
            await response.aclose()
        return response

    async def _post(
        self, message: Message, line: bytes, headers: Mapping[str, str], *, renewable: bool = False
    ) -> bool:
        """Send a message, and pass on all that comes back. False if its session has ended, unprocessed."""
        request_id = message.get("id") if "method" in message else None
        events = EventReader()
        try:
            async with aclosing(await self._open("POST", headers, line)) as response:
                if not response.is_success:
                    status, body = response.status_code, await _body(response)
                    if renewable and (
                        status == 404 or (status == 400 and re.search(_NO_SESSION, body[:2000]))
                    ):
                        return False
                    self._rejected(request_id, response, body)
                    return True
                if message.get("method") == "initialize":
                    self._session = {
                        key: response.headers[key] for key in [_SESSION] if key in response.headers
                    }
                if request_id is not None:
                    await self._read(response, events, message)
        except _BROKEN as error:
            if events.last_id is None or isinstance(error, TooLargeError):
                self._broke(request_id, error)
                return True
        if events.last_id is not None and wire.VERSION_KEY not in wire.meta(message):
            await self._follow(events, message)
        return True

    async def _read(self, response: httpx2.Response, events: EventReader, message: Message) -> None:
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            if body := (await _body(response)).removeprefix(b"\xef\xbb\xbf").strip():
                self._take(body, message)
            return
        events.restart()
        async for chunk in response.aiter_bytes():
            for data in events.feed(chunk):
                self._take(data, message)
            if message and self._answered(message):
                return

    def _answered(self, message: Message) -> bool:
        return not self._upstream.awaits(message["id"])

    def _take(self, data: bytes, message: Message) -> None:
        if message.get("method") == "initialize":
            version = wire.part(wire.parse_lenient(data), "result").get("protocolVersion")
            if isinstance(version, str):
                self._session["mcp-protocol-version"] = header_rules.safe(version)
        self._upstream.receive(data)

    def _listen(self) -> None:
        if self._listener is not None:
            self._listener.cancel()
        self._listener = self._spawn(self._follow(EventReader(), {}))

    async def _follow(self, events: EventReader, message: Message) -> None:
        """Resume a request's stream until its reply; or, with no request, hear what the server volunteers."""
        failures, resumes = 0, bool(message)
        while not message or (failures < _RESUMPTIONS and not self._answered(message)):
            if resumes:  # never sooner than the server asked
                await asyncio.sleep(
                    max(events.retry_seconds, min(events.retry_seconds * 2 ** min(failures, 10), 30))
                )
            seen = events.last_id
            headers = {**self._session, **({"last-event-id": seen} if seen else {})}
            try:
                async with aclosing(await self._open("GET", headers)) as response:
                    if response.is_success:
                        await self._read(response, events, message)
                    elif response.status_code < 500:
                        return
            except TooLargeError as error:  # resuming would only bring it again
                self._broke(message.get("id"), error)
                if message:
                    return
                events = EventReader()
            except _BROKEN:
                pass
            failures, resumes = failures + 1 if events.last_id == seen else 0, True

    def _rejected(self, request_id: RequestId | None, response: httpx2.Response, body: bytes) -> None:
        status = response.status_code
        why = f"The server answered HTTP {status}.{_ADVICE.get(status, '')}"
        asks_sign_in = status == 401 or "insufficient_scope" in response.headers.get("www-authenticate", "")
        sign_in = self._sign_in if asks_sign_in else None
        if sign_in:
            why = f"The server answered HTTP {status}, and wants a sign-in. {sign_in.advice}"
        if request_id is None or sign_in:
            log(why)
        if request_id is None:
            return
        message = wire.error(request_id, wire.METHOD_NOT_FOUND if status == 404 else wire.INTERNAL_ERROR, why)
        said = wire.part(wire.parse_lenient(body), "error")
        if not sign_in and type(said.get("code")) is int and isinstance(said.get("message"), str):
            message["error"] = said
        self._upstream.resolve(Reply(message, wire.encode(message), "http", status, dict(response.headers)))

    def _broke(self, request_id: RequestId | None, error: Exception) -> None:
        fault, why = _cause(error)
        if request_id is None or isinstance(error, SignInError):
            log(why)
        if request_id is None:
            return
        reply = stand_in(request_id, fault, why)
        if isinstance(error, SignInError) and not error.passing:
            reply = reply._replace(fault="http", status=401)
        self._upstream.resolve(reply)

    async def _leave(self) -> None:
        for task in list(self._tasks):
            task.cancel()
        if _SESSION in self._session:
            await (await self._open("DELETE", self._session)).aclose()


def _cause(error: Exception) -> tuple[Mishap, str]:
    """A library's own text is left out: it can quote the URL or a header."""
    if isinstance(error, TooLargeError):
        return "too_large", f"The server's reply is larger than {wire.MAX_SERVER_BYTES:,} bytes."
    if isinstance(error, SignInError | network.UnusableProxyError):
        return "not_sent", str(error)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        why = f"The connection to the server failed ({type(error).__name__}). Check the URL and the network."
        return "not_sent", why
    return "connection", f"The connection to the server broke ({type(error).__name__})."


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def _body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > wire.MAX_SERVER_BYTES:
            raise TooLargeError
    return bytes(body)
