"""Calling a Python tool's lookup for one operation."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable
from typing import Any

from stayhand.calls.attempts import Attempts
from stayhand.calls.python.refusal import Refusal
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.decorator.blocking import Ended
from stayhand.decorator.invocation import Invocation
from stayhand.decorator.values import readable
from stayhand.recovery.exceptions import from_exception, from_response
from stayhand.recovery.lookups import happened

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


async def look_up(invocation: Invocation, spec: ToolSpec, key: str) -> tuple[bool | None, Any]:
    """Whether the operation happened (None: still unknown), and what the lookup answered."""
    values = {**invocation.bound.named(), spec.get("key_argument", "operation_id"): key}
    answer, error = await _ask(invocation, spec, values, key)
    if error is not None and not isinstance(error, Exception):
        raise error
    if error is not None or isinstance(answer, Refusal):
        why = answer.code if error is None else type(error).__name__
        log.warning("The lookup of `%s` failed (%s), so the outcome stays unknown.", spec["name"], why)
        return None, None
    final = spec.get("lookup_final", False)
    if fault := from_response(answer):
        return (False if final and fault.status == 404 else None), None
    return happened(readable(answer), key, final=final), answer


async def _ask(invocation: Invocation, spec: ToolSpec, values: Json, key: str) -> Ended:
    tool = invocation.tool
    if (function := tool.find_lookup(spec["lookup"])) is None:
        return None, LookupError()
    if guarded := getattr(function, "__stayhand__", None):
        owner = (function.__self__,) if inspect.ismethod(function) else ()
        args, kwargs = by_name(function, values, key)
        ended: Ended = await guarded.look_up(tool.driver, (*owner, *args), kwargs)
        return ended
    attempts = Attempts({**spec, "effect": "read"})
    while True:
        answer, error = await tool.driver.call_aside(function, *by_name(function, values, key))
        fault = from_response(answer) if error is None else from_exception(error)
        if fault is None or (pause := attempts.failed(fault)) is None:
            return answer, error
        await tool.driver.sleep(pause)
