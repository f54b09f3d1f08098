"""What an HTTP client's response, returned or inside an exception, says about an attempt.

Libraries are recognised by the names of their classes and attributes, so none is imported.
"""

from __future__ import annotations

from collections.abc import Iterator
from traceback import walk_tb
from typing import Any

from stayhand.recovery.failures import MAX_TEXT, Fault, from_status

_RESPONSES = ("Response", "ClientResponse", "HTTPResponse")
_CHALLENGES = (401, 407)  # a client answers these with credentials, and the first request had no effect


def attribute(owner: object, *path: str) -> Any:
    """An attribute of a stranger's object, whose properties may raise anything."""
    try:
        for name in path:
            owner = getattr(owner, name, None)
    except Exception:
        return None
    return owner


def class_names(value: object) -> Iterator[tuple[str, str]]:
    """The top-level package and the name of its class, and of each base."""
    return ((str(base.__module__).partition(".")[0], base.__name__) for base in type(value).__mro__)


def _status(owner: object) -> int | None:
    statuses = (attribute(owner, name) for name in ("status_code", "http_status", "status"))
    return next((int(status) for status in statuses if isinstance(status, int)), None)


def is_response(value: object) -> bool:
    return any(base.__name__ in _RESPONSES for base in type(value).__mro__) and _status(value) is not None


def body_of(owner: object) -> str | None:
    """A reply's text, if that can be had without using up a stream that the caller may want."""
    # aiohttp and urllib3 keep in `_body` what has been read so far.
    names = (
        ("_body",)
        if hasattr(type(owner), "release_conn")
        else ("text", "_body", "body", "data", "message", "content")
    )
    for name in names:
        if isinstance(body := attribute(owner, name), str | bytes | dict):
            return body.decode(errors="replace") if isinstance(body, bytes) else str(body)
    return None


def from_response(result: object) -> Fault | None:
    """The failure in a result, if that is an HTTP response with an error status."""
    if not is_response(result) or (status := _status(result) or 0) < 400:
        return None
    return from_status(status, attribute(result, "headers"), _said(result), resent=_was_resent(result))


def from_http_error(error: BaseException) -> Fault | None:
    response = attribute(error, "response")
    if isinstance(response, dict) and isinstance(meta := response.get("ResponseMetadata"), dict):  # botocore
        statuses, headers = [meta.get("HTTPStatusCode")], meta.get("HTTPHeaders")
        body, resent = str(response.get("Error")), bool(meta.get("RetryAttempts"))
    else:
        response = attribute(error, "resp") if response is None else response
        statuses = [_status(error), _status(response)]
        if any(package == "google" or name == "HTTPError" for package, name in class_names(error)):
            statuses.append(attribute(error, "code"))  # elsewhere `code` is too often something else
        headers = attribute(error, "headers") or attribute(response, "headers") or response
        body = _said(response) + _said(error) if 403 in statuses else ""
        resent = _was_redirected(error) or _was_resent(error) or _was_resent(response)
    for status in statuses:
        if isinstance(status, int) and 400 <= status <= 599:
            return from_status(int(status), headers, body, resent=resent)
    return None


def _said(owner: object) -> str:
    return (body_of(owner) or "")[:MAX_TEXT]


def _was_redirected(error: BaseException) -> bool:
    """urllib keeps no history, and aiohttp's `raise_for_status=True` raises before it has attached one."""
    return any(
        frame.f_code.co_name == "http_error_302"
        or (frame.f_globals.get("__name__") == "aiohttp.client" and frame.f_locals.get("history"))
        for frame, _ in walk_tb(error.__traceback__)
    )


def _was_resent(response: object) -> bool:
    """Whether an earlier request came before the one that this answers: a redirect, or the client's own retry."""
    for path in (("history",), ("retries", "history"), ("raw", "retries", "history")):
        earlier = attribute(response, *path)
        if isinstance(earlier, list | tuple) and any(_status(each) not in _CHALLENGES for each in earlier):
            return True
    header = attribute(response, "request", "headers", "get")
    # The SDKs of OpenAI, Anthropic and many others count their retries here.
    return callable(header) and header("x-stainless-retry-count", "0") != "0"
