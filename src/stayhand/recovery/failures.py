"""What went wrong in an attempt, read from an HTTP status, an error's text or a JSON-RPC error."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from stayhand.recovery.outcome import UNCLEAR, Failure
from stayhand.recovery.retries import retry_after

TRANSIENT = frozenset({"timeout", "connection", "server", "rate_limit", "not_sent"})
MAX_TEXT = 2000
_MAX_ECHOES = 200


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
    412: "conflict",
    429: "rate_limit",
    **dict.fromkeys((444, 460, 499), "connection"),  # a load balancer's words for a connection that was cut
}
# A conflict is what the second request hears when a client has sent it twice, and the first one landed.
_IN_DOUBT = frozenset({409, 412, 429, 444, 460, 499})
_AWS_THROTTLED = r"(?i)throttl|throughputexceeded|requestlimitexceeded|toomanyrequests"


def from_status(status: int, headers: object = None, body: str = "", *, resent: bool = False) -> Fault:
    """An HTTP status of 400 or more. If the request was `resent`, it says nothing of the earlier one."""
    kind = "server" if status >= 500 else _KIND_BY_STATUS.get(status, "input")
    said = _lower(headers)
    wait = retry_after(said, time.time())
    if status == 403 and (wait is not None or said.get("x-ratelimit-remaining") == "0" or _throttled(body)):
        kind = "rate_limit"
        # GitHub asks for a minute's pause where it names no time.
        wait = 60.0 if wait is None and "secondary rate limit" in body.lower() else wait
    elif status == 400 and re.search(_AWS_THROTTLED, body[:MAX_TEXT]):
        kind = "rate_limit"
    elif status == 400 and "RequestTimeout" in body[:MAX_TEXT]:
        kind = "timeout"
    return Fault(kind, definite=_refuses(status) and not resent, status=status, wait=wait)


def _refuses(status: int) -> bool:
    return status < 500 and status not in _IN_DOUBT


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
        r"internal[ _](?:server[ _])?error|fatal_error|bad gateway|service[ _]unavailable|temporarily unavailable",
    ),
    ("conflict", r"already[ _]|name_taken|duplicate|\bconflict"),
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
# Other words by which a service turns a request down.
_REFUSAL = (
    r"refus|reject|declin|denied|not (?:allowed|permitted|supported|enough|a valid|valid|a directory|empty)"
    r"|unsupported|insufficient|too (?:low|high|long|short|large|small|big|many|few)|exceeds|out of (?:range|stock)"
    r"|(?:must|should) (?:not |be|have|contain|match|provide)|required|missing|malformed|read-only|eisdir|enotdir"
    r"|(?:could not|couldn't|cannot|can't|unable to) find|no match|nothing to commit"
    r"|(?:unknown|unrecognized) (?!.{0,20}(?:error|exception|fail|problem|reason|outcome|stat))"
)
# Words of a crash, a cut-off request or work half done. Beside them, "invalid" or "missing" proves nothing.
_OUTPUT = r"output (?:validation|schema)|structured content"
_CRASH = (
    r"\b(?:type|reference|range|syntax|key|index|attribute|assertion|jsondecode)error\b|traceback|panic|nonetype"
    r"|undefined \(reading|propert(?:y|ies) .{0,60}of (?:undefined|null)|is not (?:a function|defined|iterable)"
    r"|invalid (?:time value|character|json|memory)|unexpected (?:token|end)|\bresponse\b(?! (?:code|status))|\breply\b"
    r"|abort|terminated|\beof\b|cancell?ed|interrupted|killed|premature"
    r"|partial|(?:may|might) have|\b(?:succeeded|created|sent|charged|paid|saved|applied|written)\b.{0,80}\bbut\b"
    r"|unhandled|uncaught|nullpointer|\bresult\b|output|validation errors? for (?!\w*arguments|call\[)"
    f"|{_OUTPUT}"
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
    for echo in filter(_could_decide, islice(_strings(args), _MAX_ECHOES)):
        text = text.replace(echo, "")
    kind, status = kind_of_text(text)
    asked = re.search(r"(?i)retry[ _-]after\W{0,4}(\d{1,9})(?!\d| ?m)", text[:MAX_TEXT])
    wait = float(asked[1]) if asked else None
    # All that the Python SDK says of a tool that crashed: an unclassified exception, with its text withheld.
    if re.fullmatch(r"(?:Error executing tool [^\s:]*+:? ?)++", text.strip()):
        return Fault("error")
    if kind in TRANSIENT:
        return Fault(kind, definite=status is not None and _refuses(status), status=status, wait=wait)
    said = text[:MAX_TEXT].lower()
    if status is not None:
        refused = _refuses(status) and not re.search(r"redirect|retries|\battempts\b", said)
    else:
        refused = (
            kind != "conflict" and bool(kind or re.search(_REFUSAL, said)) and not re.search(_CRASH, said)
        )
    if not refused:
        return Fault(UNCLEAR, status=status)
    return Fault(kind or "application", definite=True, partial=status is None, status=status, wait=wait)


def _strings(value: object) -> Iterator[str]:
    """The texts among the arguments, and their names."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value.values(), *value] if isinstance(value, dict) else value:
            yield from _strings(item)


def _could_decide(echo: str) -> bool:
    """A short and harmless one, such as "to" or "status", may be a part of the server's own phrase."""
    return len(echo) > 8 or bool(kind_of_text(echo)[0] or re.search(f"{_REFUSAL}|{_CRASH}", echo.lower()))


def from_rpc_error(code: object, message: str, args: object = None) -> Fault:
    """A JSON-RPC error in place of a result. Only those that reject the request itself are definite."""
    # The TypeScript SDK calls a result that breaks the output schema invalid params, after the tool has run.
    if code in (-32700, -32600, -32601, -32602) and not re.search(_OUTPUT, message[:MAX_TEXT].lower()):
        fault = Fault("input", definite=True)
    elif code == -32042:  # the server wants the user to visit a URL first
        fault = Fault("control", definite=True, partial=True)
    else:
        fault = from_text(message, args)
        if (
            fault.partial or fault.kind == UNCLEAR
        ):  # words such as "not found" may come from a crash after the effect
            fault = Fault("timeout" if code == -32001 else "error")
    if fault.status is None and isinstance(code, int) and abs(code) < 2**31:
        fault.status = code
    return fault
