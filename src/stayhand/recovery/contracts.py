"""Error contracts: the shapes by which a reply that arrived intact says that the call failed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from stayhand.core.values import Json
from stayhand.recovery.failures import Fault, kind_of_text

_FAILED = ("error", "failed", "failure", "fail")

CONTRACTS: dict[str, Callable[[Json], bool]] = {
    "ok": lambda body: body.get("ok") is False,
    "success": lambda body: body.get("success") is False,
    "status": lambda body: isinstance(status := body.get("status"), str) and status.lower() in _FAILED,
    "error": lambda body: bool(body.get("error")),
    "graphql": lambda body: isinstance(errors := body.get("errors"), list) and bool(errors),
}


def parsed(body: object) -> object:
    """The value that a JSON text holds. Anything else, cut-off JSON included, is returned as it is."""
    if isinstance(body, str | bytes):
        try:
            return json.loads(body.removeprefix("\ufeff") if isinstance(body, str) else body)
        except (ValueError, RecursionError):
            pass
    return body


def broken_contract(names: Iterable[str], body: object) -> Fault | None:
    """The failure that a body (an object, or its JSON text) reports by one of the named contracts."""
    chosen = [one for name in names for one in (CONTRACTS if name == "common" else (name,))]
    if not chosen or not isinstance(body := parsed(body), dict):
        return None
    for name in chosen:
        if CONTRACTS[name](body):
            said = [body[key] for key in ("error", "errors", "code", "message") if key in body]
            kind, _ = kind_of_text(str(said))
            data = body.get("data") if name == "graphql" else None
            # GraphQL runs the other fields of a mutation when one fails.
            partial = isinstance(data, dict) and any(value is not None for value in data.values())
            # A service that crashed, or lost touch with its own backend, knows no more than its caller does.
            definite = kind not in ("timeout", "connection", "server")
            return Fault(kind or "application", definite=definite, partial=partial, error=f"contract:{name}")
    return None


def broken_in_blocks(names: Iterable[str], result: object) -> Fault | None:
    """`broken_contract` for an MCP tool's result as the model reads it, which may hold several bodies."""
    bodies = [result]
    if isinstance(result, dict) and isinstance(blocks := result.get("content"), list):
        bodies += [
            result.get("structuredContent"),
            *(each.get("text") for each in blocks if isinstance(each, dict)),
        ]
    return next(filter(None, (broken_contract(names, body) for body in bodies)), None)
