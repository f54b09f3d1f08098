"""What went wrong in an attempt, read from an exception, an HTTP status or an MCP error.

Libraries are recognised by the names of their classes and attributes, so none is imported.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import Any

from stayhand.core.errors import StayhandError
from stayhand.recovery.outcome import Failure
from stayhand.recovery.retries import retry_after

TRANSIENT = frozenset({"timeout", "connection", "server", "rate_limit", "not_sent"})
_MAX_TEXT = 2000


class NotSent(Exception):
    """Raise it from a tool that knows that no request left, so that nothing can have happened."""


class DefiniteFailure(Exception):
    """Raise it from a tool that knows that its write had no effect, and that trying again will not help."""


class Fault:
    """One failed attempt. It is `definite` when it shows that a write did not go through."""

    __slots__ = ("definite", "error", "kind", "partial", "status", "wait")

    def __init__(
        self,
        kind: str,
        *,
        definite: bool = False,
        partial: bool = False,
        error: str | None = None,
        status: int | None = None,
        wait: float | None = None,
    ) -> None:
        self.kind = kind
        self.definite = definite
        self.partial = partial  # it failed, though some of its effect may stand
        self.error = error
        self.status = status
        self.wait = wait  # the seconds that the other side asked for

    def to_json(self) -> Failure:
        failure: Failure = {"kind": self.kind}
        if self.error is not None:
            failure["error"] = self.error[:100]
        if self.status is not None:
            failure["status"] = self.status
        return failure


_KIND_BY_STATUS = {
    401: "auth",
    403: "permission",
    404: "not_found",
    407: "auth",
    408: "timeout",
    409: "conflict",
    410: "not_found",
    429: "rate_limit",
}
# Exceptions by which an agent framework steers its own loop, by top-level package.
_CONTROL_FLOW = {
    "langgraph": {"GraphBubbleUp"},
    "langchain_core": {"ToolException"},
    "pydantic_ai": {"ModelRetry", "ApprovalRequired", "CallDeferred", "SkipToolExecution", "ToolFailed"},
    "agents": {"ToolInputGuardrailTripwireTriggered", "ToolOutputGuardrailTripwireTriggered"},
    "mcp": {"UrlElicitationRequiredError"},
}
_KIND_BY_CLASS = {
    "PermissionError": "permission",
    **dict.fromkeys(("JSONDecodeError", "ValidationError", "DecodingError"), "schema"),
    **dict.fromkeys(("SSLCertVerificationError", "UnsupportedProtocol", "InvalidURL"), "error"),
    **dict.fromkeys(
        (
            *("NetworkError", "RemoteProtocolError", "ProxyError", "ChunkedEncodingError", "ProtocolError"),
            *("URLError", "IncompleteRead", "BadStatusLine", "gaierror", "MaxRetryError", "SSLEOFError"),
            *("ClientPayloadError", "ConnectionClosedError"),
        ),
        "connection",
    ),
}


def from_status(status: int, headers: Any = None, body: str = "") -> Fault:
    """An HTTP status of 400 or more. Of these only a 5xx or a 429 leaves a write in doubt."""
    kind = "server" if status >= 500 else _KIND_BY_STATUS.get(status, "input")
    said = _lower(headers)
    wait = retry_after(said, time.time())
    if status == 403 and (wait is not None or said.get("x-ratelimit-remaining") == "0" or _throttled(body)):
        kind = "rate_limit"
        # GitHub asks for a minute's pause where it names no time.
        wait = 60.0 if wait is None and "secondary rate limit" in body.lower() else wait
    elif status == 400 and "throttl" in body[:_MAX_TEXT].lower():
        kind = "rate_limit"
    return Fault(kind, definite=status < 500 and status != 429, status=status, wait=wait)


def _throttled(body: str) -> bool:
    return re.search(r"(?i)rate[ _-]?limit", body[:_MAX_TEXT]) is not None


def _lower(headers: Any) -> dict[str, str]:
    try:
        return {str(name).lower(): str(value).strip() for name, value in headers.items()}
    except Exception:
        return {}


def _get(owner: object, name: str) -> Any:
    """An attribute of a stranger's object, whose properties may raise anything."""
    try:
        return getattr(owner, name, None)
    except Exception:
        return None


def _class_names(value: object) -> Iterator[tuple[str, str]]:
    return ((str(base.__module__).partition(".")[0], base.__name__) for base in type(value).__mro__)


def is_control_flow(error: BaseException) -> bool:
    return any(name in _CONTROL_FLOW.get(package, ()) for package, name in _class_names(error))


def is_response(value: object) -> bool:
    """Whether a tool's result is the response object of an HTTP client."""
    return type(value).__name__ == "Response" and isinstance(_get(value, "status_code"), int)


def from_response(response: Any) -> Fault | None:
    if response.status_code < 400:
        return None
    return from_status(response.status_code, _get(response, "headers"), _body(response))


def from_exception(error: BaseException) -> Fault:
    """Classify what a tool raised. Only the class's name is kept, since its text may hold anything."""
    if isinstance(error, NotSent):
        fault = Fault("not_sent", definite=True)
    elif isinstance(error, DefiniteFailure):
        fault = Fault("declared", definite=True)
    elif is_control_flow(error):
        fault = Fault("control", definite=True, partial=True)
    elif not isinstance(error, Exception):
        fault = Fault("interrupted")
    else:
        fault = _recognise(error) or Fault("error")
        for earlier in _chain(error, "__cause__") if fault.kind == "error" else ():
            if cause := _recognise(earlier):
                # Whoever wrapped it may have done more than that one request, so it proves nothing.
                fault = Fault(cause.kind, status=cause.status, wait=cause.wait)
                break
    if fault.definite and not isinstance(error, NotSent | DefiniteFailure):
        # A 409 on the tool's second try, or a ModelRetry, says nothing of the timeout that led to it.
        before = (_recognise(earlier) for earlier in _chain(error, "__context__"))
        fault.definite = not any(one and one.kind in TRANSIENT and not one.definite for one in before)
    fault.error = type(error).__name__
    return fault


def _chain(error: BaseException, link: str) -> Iterator[BaseException]:
    for _ in range(8):
        if not isinstance(error := getattr(error, link), BaseException):
            return
        yield error


def _recognise(error: BaseException) -> Fault | None:
    if isinstance(error, StayhandError):  # its `http_status` is not a reply to this tool
        return None
    if fault := _from_http_error(error):
        return fault
    if isinstance(reason := _get(error, "reason"), Exception) and not _get(reason, "reason"):
        return _recognise(reason) or _by_class(error)
    return _by_class(error)


def _by_class(error: BaseException) -> Fault | None:
    for _, name in _class_names(error):
        if name in _KIND_BY_CLASS:
            return Fault(_KIND_BY_CLASS[name])
        if "Timeout" in name:
            return Fault("timeout")
        if name.endswith("ConnectionError"):
            return Fault("connection")
    return None


def _from_http_error(error: BaseException) -> Fault | None:
    response = _get(error, "response")
    if isinstance(response, dict) and isinstance(meta := response.get("ResponseMetadata"), dict):  # botocore
        statuses, headers, body = (
            [meta.get("HTTPStatusCode")],
            meta.get("HTTPHeaders"),
            str(response.get("Error")),
        )
    else:
        response = _get(error, "resp") if response is None else response
        statuses = [_get(error, name) for name in ("status_code", "http_status", "status")]
        statuses += [_get(response, name) for name in ("status_code", "status")]
        if any(package == "google" or name == "HTTPError" for package, name in _class_names(error)):
            statuses.append(_get(error, "code"))  # elsewhere `code` is too often something else
        headers = _get(error, "headers") or _get(response, "headers") or response
        body = ""
    for status in statuses:
        if isinstance(status, int) and 400 <= status <= 599:
            body = body or (_body(response) + _body(error) if status == 403 else "")
            return from_status(int(status), headers, body)
    return None


def _body(owner: object) -> str:
    """As much of a reply's text as can be had without using up a stream that the caller may want."""
    for name in ("text", "body", "data", "message", "content"):
        if isinstance(body := _get(owner, name), str | bytes | dict):
            return str(body)[:_MAX_TEXT]
    return ""


# In order: what leaves a write in doubt comes first.
_KIND_BY_WORDS = (
    ("timeout", r"timed[ _-]?out|time-?out(?:error|exception)?\b|deadline[ _]exceeded"),
    ("rate_limit", r"rate[ _-]?limit|too many requests|throttl"),
    (
        "connection",
        r"connection (?:\w+ )?(?:reset|refused|closed|aborted|lost|error|failed|terminated|dropped)"
        r"|lost connection"
        r"|(?:connect(?:ion)?(?:reset)?|read|remoteprotocol)error|econn|epipe|broken pipe|socket hang up"
        r"|fetch failed|network (?:error|is unreachable)|disconnected|closed connection|unexpected eof",
    ),
    (
        "server",
        r"internal[ _](?:server[ _])?error|bad gateway|service[ _]unavailable|temporarily unavailable",
    ),
    (
        "auth",
        r"unauthori[sz]ed|unauthenticated|not[ _]authed|authentication|bad credentials"
        r"|invalid[ _](?:auth|token|api[ _]?key|credentials)|token[ _](?:has )?(?:expired|revoked)",
    ),
    (
        "permission",
        r"forbidden|(?:permission|access)[ _]denied|eacces|eperm|(?:missing|insufficient)[ _]scope",
    ),
    ("not_found", r"not[ _]found|enoent|no such|does not exist|unknown tool"),
    ("input", r"invalid|validation error|bad request|is required|missing required"),
)
_STATUS_IN_TEXT = (
    r"(?:\bhttp(?:/[\d.]{1,3})?|\bstatus(?:[ _]?code)?|\berror|\bcode|\breturned|\bresponded with|^)"
    r"[ :='\"(]{0,4}([45]\d\d)(?![\w-]|\.\d)"
)


def kind_of_text(text: str) -> tuple[str | None, int | None]:
    """The kind and HTTP status that an error's text names, if it does."""
    text = text[:_MAX_TEXT].lower()
    kind = next((kind for kind, words in _KIND_BY_WORDS if re.search(words, text)), None)
    statuses = [int(status) for status in re.findall(_STATUS_IN_TEXT, text)]
    if not statuses:
        return kind, None
    status = max(statuses)
    in_doubt = kind in ("timeout", "connection") and status < 500
    return (kind, None) if in_doubt else (from_status(status, body=text).kind, status)


def from_text(text: str, args: object = None) -> Fault:
    """An MCP result with `isError`. `args` are the call's, whose echo in the text is no evidence."""
    text = text[: 50 * _MAX_TEXT]
    for _, echo in zip(range(50), _strings(args), strict=False):
        text = text.replace(echo, "")
    kind, status = kind_of_text(text)
    asked = re.search(r"(?i)retry[ _-]after\W{0,4}(\d{1,9})(?!\d| ?m)", text[:_MAX_TEXT])
    wait = float(asked[1]) if asked else None
    # All that the Python SDK says of a tool that crashed: an unclassified exception, with its text withheld.
    if re.fullmatch(r"(?:Error executing tool [^\s:]*+:? ?)++", text.strip()):
        return Fault("error")
    if status is not None:
        return Fault(kind or "error", definite=status < 500 and status != 429, status=status, wait=wait)
    if kind in TRANSIENT:
        return Fault(kind, wait=wait)
    return Fault(kind or "application", definite=True, partial=True)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str) and len(value) > 8:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def from_rpc_error(code: object, message: str, args: object = None) -> Fault:
    """A JSON-RPC error in place of a result. Only those that reject the request itself are definite."""
    if code in (-32700, -32600, -32601, -32602):
        fault = Fault("input", definite=True)
    elif code == -32042:  # the server wants the user to visit a URL first
        fault = Fault("control", definite=True, partial=True)
    else:
        fault = from_text(message, args)
        if fault.partial:  # words such as "not found" may come from a crash after the effect
            fault = Fault("timeout" if code == -32001 else "error")
    if fault.status is None and isinstance(code, int) and abs(code) < 2**31:
        fault.status = code
    return fault
