"""JSON-RPC framing. What the client sends is read strictly: the server must not be able to find a call in
a line where the proxy found none, or other arguments than the person saw."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import IO, Any, TypedDict, cast

from stayhand.core.errors import InputError
from stayhand.core.values import Json, parse_json

RequestId = str | int

MAX_CLIENT_BYTES = 32 * 1024 * 1024
MAX_SERVER_BYTES = 64 * 1024 * 1024

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CONNECTION_CLOSED = -32000
REQUEST_TIMEOUT = -32001

CALL = "tools/call"
CANCELLED = "notifications/cancelled"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"

_MESSAGE_KEYS = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})
_CALL_KEYS = frozenset({"name", "arguments"})
_EDGE = 512
_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[^"\\\x00-\x1f]*")\s*'
_VERSION = rb'"jsonrpc"\s*:\s*"2\.0"\s*'
_ID_FIRST = re.compile(rb'\s*\{\s*(?:"\w+"\s*:\s*"[^"\\]*"\s*,\s*)*' + _ID + rb",")
_ID_LAST = re.compile(_ID + rb"(?:,\s*" + _VERSION + rb")?\}\s*\Z")
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)
# A server's NaN reaches the client as it was written; the gate, which takes only JSON, sees it as text.
_LENIENT = json.JSONDecoder(
    parse_constant=str,
    parse_float=lambda text: text if math.isinf(float(text)) else float(text),
    strict=False,
)


class Message(TypedDict, total=False):
    """A request, a notification or a response. A server's may hold anything under these keys: use `part`."""

    jsonrpc: str
    id: RequestId
    method: str
    params: Json
    result: Json
    error: Json


class BadMessageError(Exception):
    """A line that will not be relayed, with the id of the request that it meant to be, if that is known."""

    def __init__(self, code: int, problem: str, request_id: RequestId | None = None) -> None:
        super().__init__(problem)
        self.reply = error(request_id, code, f"Stayhand did not relay this message. {problem}")


class Oversized(bytes):
    """The two ends of a line that was past the limit."""


def read_lines(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """Each line that is not blank, without its ending. No more than `limit` bytes are ever held."""
    while line := stream.readline(limit + 1):
        if len(line) > limit and not line.endswith(b"\n"):
            head, line = line[:_EDGE], line[-_EDGE:]
            while not line.endswith(b"\n") and (more := stream.readline(1 << 16)):
                line = (line + more)[-_EDGE:]
            yield Oversized(head + b"\0" + line)
        elif line := line.removeprefix(b"\xef\xbb\xbf").strip():
            yield line


def one_line(line: bytes) -> bytes:
    """A peer that reads text takes a carriage return for a line's end, and what follows for a message."""
    return line.replace(b"\r", b" ").replace(b"\n", b" ")


def encode(message: object) -> bytes:
    return _ENCODER.encode(message).encode()


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def part(value: object, key: str) -> Json:
    """A nested object, or an empty one where the peer sent anything else."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def meta(message: Message) -> Json:
    return part(message.get("params"), "_meta")


def request(request_id: RequestId, method: str, params: Json) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def notification(method: str, params: Json) -> Message:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error(request_id: RequestId | None, code: int, text: str) -> Message:
    """The id is null where the request's could not be read."""
    return {"jsonrpc": "2.0", "id": cast(RequestId, request_id), "error": {"code": code, "message": text}}


def salvage_id(line: bytes) -> RequestId | None:
    """The id of a message that cannot be parsed, so that its sender gets an error and does not hang."""
    found = _ID_FIRST.match(line[:_EDGE]) or _ID_LAST.search(line[-_EDGE:])
    if found is None:
        return None
    return found[1][1:-1].decode(errors="replace") if found[1].startswith(b'"') else int(found[1])


def parse_lenient(text: bytes | str) -> Any:
    """JSON from the server, or None."""
    try:
        return _LENIENT.decode(text if isinstance(text, str) else text.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def parse_client(line: bytes) -> Any:
    if isinstance(line, Oversized):
        problem = f"It is larger than {MAX_CLIENT_BYTES:,} bytes. Send less."
        raise BadMessageError(INVALID_REQUEST, problem, salvage_id(line))
    try:
        value = parse_json(line, "It")
        _check_numbers(value)
        return value
    except InputError as refusal:
        meant = parse_lenient(line)
        request_id = meant.get("id") if isinstance(meant, dict) else None
        raise BadMessageError(
            PARSE_ERROR, refusal.message, request_id if is_id(request_id) else salvage_id(line)
        ) from None


def _check_numbers(value: object) -> None:
    try:
        encode(value)
    except (ValueError, RecursionError):
        raise InputError("TOO_LARGE", "It holds a number, such as 1e999, that is out of range.") from None


def check_client(message: object) -> Message:
    """Refuse all but a plain request, notification or response."""
    if not isinstance(message, dict):
        raise BadMessageError(INVALID_REQUEST, "It must be a JSON object.")
    problem, code = _shape_problem(message), INVALID_REQUEST
    if problem is None and message.get("method") == CALL:
        problem, code = _call_problem(message), INVALID_PARAMS
    if problem is not None:
        asked = is_id(message.get("id")) and not message.keys() & {"result", "error"}
        raise BadMessageError(code, problem, message["id"] if asked else None)
    return cast(Message, message)


def fold(name: str) -> str:
    """A name as the most forgiving parser would match it: some ignore case, `_` and `-`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name[:300]).upper().casefold()))


def _respelt(value: Json, names: frozenset[str]) -> bool:
    return any(fold(key) in names for key in value.keys() - names)


def _shape_problem(message: Json) -> str | None:
    if _respelt(message, _MESSAGE_KEYS):
        return "Spell its keys exactly: jsonrpc, id, method, params."
    if message.get("jsonrpc") != "2.0":
        return 'It must have "jsonrpc": "2.0".'
    if "method" not in message:
        return None if message.keys() & {"result", "error"} else "It needs a method, a result or an error."
    method = message["method"]
    if not isinstance(method, str) or not method.isprintable() or len(method) > 256:
        return "Its method must be printable text of at most 256 characters."
    if method != CALL and fold(method) == "toolscall":
        return f"Spell its method exactly: {CALL}."
    if "id" in message and not is_id(message["id"]):
        return "Its id must be a string or an integer."
    if method == CALL and "id" not in message:
        return f"A {CALL} must have an id, or nobody could be told how it ended."
    return None


def _call_problem(message: Json) -> str | None:
    params = part(message, "params")
    if not isinstance(params.get("name"), str):
        return "Its params must be an object with the tool's name."
    if _respelt(params, _CALL_KEYS):
        return "Spell the keys of its params exactly: name, arguments."
    if not isinstance(params.get("arguments"), dict | None):
        return 'The arguments must be a JSON object, such as {"amount": 10}.'
    return None
