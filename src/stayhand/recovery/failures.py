"""What went wrong in an attempt, read from an HTTP status, an error's text or a JSON-RPC error."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import Any

from stayhand.recovery.outcome import Failure
from stayhand.recovery.retries import retry_after

TRANSIENT = frozenset({"timeout", "connection", "server", "rate_limit", "not_sent"})
MAX_TEXT = 2000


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
    402: "payment",
    403: "permission",
    404: "not_found",
    407: "auth",
    408: "timeout",
    409: "conflict",
    410: "not_found",
    429: "rate_limit",
}


def from_status(status: int, headers: object = None, body: str = "") -> Fault:
    """An HTTP status of 400 or more. Of these only a 5xx or a 429 leaves a write in doubt."""
    kind = "server" if status >= 500 else _KIND_BY_STATUS.get(status, "input")
    said = _lower(headers)
    wait = retry_after(said, time.time())
    if status == 403 and (wait is not None or said.get("x-ratelimit-remaining") == "0" or _throttled(body)):
        kind = "rate_limit"
        # GitHub asks for a minute's pause where it names no time.
        wait = 60.0 if wait is None and "secondary rate limit" in body.lower() else wait
    elif status == 400 and "throttl" in body[:MAX_TEXT].lower():
        kind = "rate_limit"
    return Fault(kind, definite=status < 500 and status != 429, status=status, wait=wait)


def _throttled(body: str) -> bool:
    return re.search(r"(?i)rate[ _-]?limit", body[:MAX_TEXT]) is not None


def _lower(headers: Any) -> dict[str, str]:
    try:
        return {str(name).lower(): str(value).strip() for name, value in headers.items()}
    except Exception:
        return {}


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
    text = text[:MAX_TEXT].lower()
    kind = next((kind for kind, words in _KIND_BY_WORDS if re.search(words, text)), None)
    statuses = [int(status) for status in re.findall(_STATUS_IN_TEXT, text)]
    if not statuses:
        return kind, None
    status = max(statuses)
    in_doubt = kind in ("timeout", "connection") and status < 500
    return (kind, None) if in_doubt else (from_status(status, body=text).kind, status)


def from_text(text: str, args: object = None) -> Fault:
    """An MCP result with `isError`. `args` are the call's, whose echo in the text is no evidence."""
    text = text[: 50 * MAX_TEXT]
    for _, echo in zip(range(50), _strings(args), strict=False):
        text = text.replace(echo, "")
    kind, status = kind_of_text(text)
    asked = re.search(r"(?i)retry[ _-]after\W{0,4}(\d{1,9})(?!\d| ?m)", text[:MAX_TEXT])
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
