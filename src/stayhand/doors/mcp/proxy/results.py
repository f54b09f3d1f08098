"""Tool results: reading the server's, and writing the proxy's own."""

from __future__ import annotations

from collections.abc import Iterator

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.upstream import Reply
from stayhand.doors.mcp.proxy.wire import Message
from stayhand.recovery import failures
from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.failures import Fault

_HEADER_MISMATCH, _UNSUPPORTED_VERSION = -32020, -32022
_MOVED_ON = (302, 303)  # a server may answer so after it has done what was posted


def texts(value: object, depth: int = 4) -> Iterator[str]:
    """The text in a tool's result, a resource or a prompt. Images and other blobs have none."""
    if depth and isinstance(value, list):
        for item in value:
            yield from texts(item, depth) if not isinstance(item, list) else ()
    elif depth and isinstance(value, dict):
        keys = ("name", "title", "description", "uri") if value.get("type") == "resource_link" else ("text",)
        yield from (value[key] for key in keys if isinstance(value.get(key), str))
        for key in ("content", "contents", "messages", "resource"):
            yield from texts(value.get(key), depth - 1)


def body(result: Json) -> object:
    """What the tool returned, as nearly as the wire shows it: its structure if it has one, else its text."""
    said, structured = list(texts(result)), result.get("structuredContent")
    text = "\n".join(said)
    # SDKs wrap plain text as {"result": text}. Taken for a field, a stranger's text would vouch for itself.
    if structured is None or (isinstance(structured, dict) and list(structured.values()) == [text]):
        return text
    return structured


def readable(message: Message) -> object:
    """All that the model may read in a response, for the gate to label."""
    if not isinstance(result := message.get("result"), dict):
        return str(wire.part(message, "error").get("message", ""))
    said, whole = list(texts(result)), body(result)
    if isinstance(whole, str) and len(said) <= 1:
        return whole
    # Not a list of strings, each of which would be taken for a field.
    blocks = {"content": [{"type": "text", "text": text} for text in said]}
    if isinstance(whole, str):
        return blocks
    return whole if _only_repeats(said, whole) else {**blocks, "structuredContent": whole}


def _only_repeats(said: list[str], structure: object) -> bool:
    """SDKs write a structure out as text too: in one block, or a block for each item of its list."""
    values = [wire.parse_lenient(text) if text.lstrip()[:1] in ("{", "[") else text for text in said]
    forms = [structure, *(structure.values() if isinstance(structure, dict) else ())]
    return not said or values in forms or (len(said) == 1 and values != said and values[0] in forms)


def fault_in(reply: Reply, spec: ToolSpec, args: Json) -> Fault | None:
    """How an attempt failed, if it did."""
    message = reply.message
    if reply.fault == "http":
        if reply.status in _MOVED_ON:
            return Fault("error", status=reply.status)
        return failures.from_status(reply.status, reply.headers, str(message["error"]["message"]))
    if reply.fault is not None:
        return Fault(reply.fault, definite=reply.fault == "not_sent")
    if (error := message.get("error")) is not None:
        code, text = (error.get("code"), error.get("message")) if isinstance(error, dict) else (None, error)
        if type(code) is int and _UNSUPPORTED_VERSION <= code <= _HEADER_MISMATCH:  # the envelope was refused
            return Fault("input", definite=True, status=code)
        return failures.from_rpc_error(code, str(text), args)
    if not isinstance(result := message.get("result"), dict):
        return Fault("schema")
    if result.get("isError"):
        return failures.from_text("\n".join(texts(result)), args)
    if contracts := spec.get("error_contract"):
        found = (broken_contract(contracts, each) for each in (body(result), *texts(result)))
        return next(filter(None, found), None)
    return None


def refusal(request: Message, code: str, text: str, **details: str | None) -> Message:
    """The answer to a call that was stopped, as a result that the model reads."""
    text = text if code in text else f"{code}: {text}"
    meta = {f"stayhand/{key}": value for key, value in {"code": code, **details}.items() if value}
    if request["params"].get("task") is not None:  # its sender can read only a task or an error
        message = wire.error(request["id"], wire.INVALID_REQUEST, text)
        message["error"]["data"] = meta
        return message
    result: Json = {"content": [{"type": "text", "text": text}], "isError": True, "_meta": meta}
    if wire.VERSION_KEY in wire.meta(request):
        result["resultType"] = "complete"
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def annotated(message: Message, note: str, meta: Json, *, failed: bool = False) -> Message:
    """A response with all that the server said, and a note of ours after it."""
    if not isinstance(result := message.get("result"), dict):
        error = {"code": wire.INTERNAL_ERROR, **wire.part(message, "error")}
        text = f"{error.get('message', '')} {note}".strip()
        return {"jsonrpc": "2.0", "id": message["id"], "error": {**error, "message": text}}
    content = result["content"] if isinstance(result.get("content"), list) else []
    added = {
        "content": [*content, {"type": "text", "text": note}],
        "_meta": {**wire.part(result, "_meta"), **meta},
        **({"isError": True} if failed else {}),
    }
    return {**message, "result": {**result, **added}}
