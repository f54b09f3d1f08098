"""Calling a Python tool's lookup for one operation."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stayhand.calls.attempts import Attempts
from stayhand.calls.python import context
from stayhand.calls.python.blocking import Ended
from stayhand.calls.python.refusal import Refusal
from stayhand.calls.python.values import readable
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.recovery.failures import from_exception, from_response, is_response
from stayhand.recovery.lookups import happened

if TYPE_CHECKING:
    from stayhand.calls.python.path import Path

log = logging.getLogger("stayhand")


def by_name(function: Callable[..., Any], values: Json, key: Any) -> tuple[list[Any], Json]:
    """Arguments for a helper function: each parameter gets the value of its name, or else the key."""
    args: list[Any] = []
    kwargs: Json = {}
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind is one.VAR_KEYWORD:
            kwargs = values | kwargs
        elif one.kind in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL):
            args.append(values.get(one.name, key))
        elif one.name in values or one.default is one.empty or place == 0:
            kwargs[one.name] = values.get(one.name, key)
    return args, kwargs


async def look_up(path: Path, spec: ToolSpec, op: str, key: str) -> tuple[bool | None, Any]:
    """Whether the operation happened (None: still unknown), and what the lookup answered."""
    values = {**path.bound.named(), spec.get("key_argument", "operation_id"): key}
    acting, keyed = context.ACTING.set((path.call["agent"], op)), context.KEY.set(None)
    try:
        answer, error = await _ask(path, spec, values, key)
    finally:
        context.ACTING.reset(acting)
        context.KEY.reset(keyed)
    if error is not None and not isinstance(error, Exception):
        raise error
    if error is not None or isinstance(answer, Refusal):
        why = answer.code if error is None else type(error).__name__
        log.warning("The lookup of `%s` failed (%s), so the outcome stays unknown.", spec["name"], why)
        return None, None
    final = spec.get("lookup_final", False)
    if is_response(answer) and (fault := from_response(answer)):
        return (False if final and fault.status == 404 else None), None
    return happened(readable(answer), key, final=final), answer


async def _ask(path: Path, spec: ToolSpec, values: Json, key: str) -> Ended:
    tool, door = path.tool, path.door
    function = tool.lookup if spec["lookup"] == tool.declared.get("lookup") else None
    if function is None:
        guarded = tool.siblings.get(spec["lookup"])
    else:
        guarded = getattr(function, "__stayhand__", None) if inspect.isfunction(function) else None
    if guarded is not None:
        return await door.call_aside(guarded.as_lookup(), *by_name(guarded.function, values, key))
    if function is None:
        return None, LookupError()
    args, kwargs = by_name(function, values, key)
    attempts = Attempts({**spec, "effect": "read"})
    while True:
        answer, error = await door.call_aside(function, args, kwargs)
        if error is None or (pause := attempts.failed(from_exception(error))) is None:
            return answer, error
        await door.sleep(pause)
