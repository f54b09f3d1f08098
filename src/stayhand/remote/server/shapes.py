"""The shape of each request. What an agent sends ends up in the record and before people, so none is trusted."""

from __future__ import annotations

import json
from typing import Any

from stayhand.calls import log
from stayhand.core import settings
from stayhand.core.errors import ConfigError, InputError
from stayhand.core.settings import Field, choice, flag, number, table
from stayhand.core.values import Json, check_arguments, check_name

MAX_ITEMS = 10_000
MAX_CHECKS = 1000
MAX_MESSAGE = 10_000


def read(shape: Field, body: bytes) -> Json:
    try:
        # Not strictly: a tool's result may hold NaN, and must be labelled all the same.
        parsed: Json = shape(json.loads(body), "body")
    except ConfigError as error:
        raise InputError("BAD_INPUT", error.message) from None
    except (ValueError, RecursionError):
        raise InputError("BAD_INPUT", "The body is not valid JSON, or nests too deeply.") from None
    return parsed


def _anything(value: object, where: str) -> object:
    return value


def _a(kind: type, words: str) -> Field:
    def check(value: object, where: str) -> object:
        if not isinstance(value, kind):
            raise ConfigError(f"{where} must be {words}.")
        return value

    return check


def _optional(field: Field) -> Field:
    return lambda value, where: None if value is None else field(value, where)


def _or_else(field: Field, otherwise: object) -> Field:
    """For a receipt's details, in which a tool has a say. To refuse it would leave the result unlabelled."""

    def check(value: object, where: str) -> object:
        try:
            return field(value, where)
        except InputError:
            return otherwise

    return check


def _many(field: Field, most: int = MAX_ITEMS) -> Field:
    def check(value: object, where: str) -> list[object]:
        if not isinstance(value, list) or len(value) > most:
            raise ConfigError(f"{where} must be a list of at most {most:,} items.")
        return [field(item, where) for item in value]

    return check


def _kept(value: object, where: str) -> object:
    """Any JSON that can be stored."""
    return check_arguments({where: value})[where]


def _words(value: Any, where: str) -> object:
    return _kept(_TEXT(value, where)[:MAX_MESSAGE], where)


def _at_stake(value: object, where: str) -> object:
    return {
        check_name(rule, where): _many(_words)(each, where) for rule, each in _OBJECT(value, where).items()
    }


_TEXT, _OBJECT = _a(str, "text"), _a(dict, "an object")
_DECISION = choice("allow", "ask", "block")

CHECK: dict[str, Field] = {
    "rule": _words,
    "decision": _DECISION,
    "message": _words,
    "id": _words,
    "observed": _DECISION,
    "firm": flag,
    "suspect": flag,
    "hint": _words,
    "remedy": choice("local", "allow", "review"),
    "approvers": _many(check_name, 100),
    "quorum": number(1, 100, whole=True),
    "expiresSeconds": settings.SECONDS,
}
_CHECKS = _many(table(CHECK, ("rule", "decision", "message")), MAX_CHECKS)

# `agent` and `owner` are let in and then replaced, since the token says who calls.
CALL: dict[str, Field] = {
    "op": check_name,
    "tool": check_name,
    "args": _OBJECT,
    "agent": _anything,
    "owner": _anything,
    "run": check_name,
    "server": _optional(check_name),
    "subject": _optional(check_name),
    "types": lambda value, where: _kept(_many(_TEXT, 1_000_000)(value, where), where),
    "defaulted": _many(check_name, 1000),
    "declared": settings.TOOL,
    "definition": _OBJECT,
    "key": _optional(check_name),
    "checks": _CHECKS,
    "defaults": _CHECKS,
    "atStake": _at_stake,
    "commands": _many(_many(_TEXT, 1_000_000), 100_000),
    "changes": table({"files": _many(_words, 100), "pushes": _many(_words, 100)}, ("files", "pushes")),
    "detached": choice("builtin", "tool", "handoff"),
}
RUN: dict[str, Field] = {
    "id": check_name,
    "agent": _anything,
    "subject": _optional(check_name),
    "prompt": _optional(_TEXT),
    "promptTrusted": flag,
    "parent": check_name,
}
FAILURE: dict[str, Field] = {
    "kind": check_name,
    "error": _words,
    "status": number(1 - 2**53, 2**53 - 1, whole=True),
}
OUTCOME: dict[str, Field] = {
    "outcome": choice("completed", "failed", "unknown"),
    "transport": choice("replied", "lost", "not_sent"),
    "failures": _or_else(_many(table(FAILURE, ("kind",)), 100), [{"kind": "error"}]),
    "result": _anything,
    "evidence": _or_else(_kept, None),
    "unseen": flag,
    "mismatch": flag,
    "undelivered": flag,
    "uncertain": flag,
}


def _all(**fields: Field) -> Field:
    return table(fields, tuple(fields))


_CALL, _RUN = table(CALL, ("op", "tool", "args", "run")), table(RUN, ("id",))
GATE: dict[str, Field] = {
    "check": _all(call=_CALL),
    "before": _all(call=_CALL),
    "stop": _all(call=_CALL, unheard=flag),
    "after": _all(call=_CALL, outcome=table(OUTCOME, ("outcome",))),
    "recall": _all(call=_CALL),
    "settle": _all(call=_CALL, op=check_name, happened=flag),
    "open_run": _all(run=_RUN),
    "end_run": _all(run=_RUN),
    "saw": _all(run=_RUN, content=_anything, origin=check_name, trusted=flag),
    "missed": _all(run=check_name),
    "pin": _all(server=check_name, definitions=_many(_OBJECT)),
    "trace": _all(run=check_name, args=_OBJECT),
    "beat": _all(ops=_many(check_name, 100_000)),
}
WAIT = _all(op=check_name, seconds=settings.SECONDS)
LOG = _all(
    filters=table(dict.fromkeys(log.Filters.__annotations__, _optional(check_name))),
    limit=number(1, log.LIMIT, whole=True),
    before=number(0, 2**62, whole=True),
    asAgent=flag,
)
PART = _all(
    id=check_name, args=_many(_anything, 10), options=_OBJECT, run=_optional(check_name), asAgent=flag
)
