"""Driving the path of a call from ordinary code.

The path is written once, as a coroutine that awaits its driver for everything slow. This driver does each of
those things at once, so the coroutine never suspends and needs no event loop.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from types import CoroutineType, GeneratorType
from typing import Any, TypeVar

from stayhand.calls.protocol import Call, Gate, Ruling
from stayhand.core.values import Json

R = TypeVar("R")
# A result, or what was raised. As a value it crosses coroutines unchanged, which StopIteration would not.
Ended = tuple[Any, BaseException | None]

_LONGEST_WAIT = 20.0


def drive(path: Coroutine[Any, Any, R]) -> R:
    try:
        path.send(None)
    except StopIteration as done:
        result: R = done.value
        return result
    raise AssertionError("a synchronous call was suspended")


def wait_for_news(gate: Gate, call: Call, until: float, given_up: Callable[[], bool] = bool) -> bool:
    """Wait until the gate may have something new to say (True), or until a monotonic time (False)."""
    while (left := until - time.monotonic()) > 0 and not given_up():
        if gate.wait(call, min(left, _LONGEST_WAIT)):
            return True
    return False


def finished(result: Any) -> Any:
    """A generator does its work when it is read, which must be while the call is still guarded."""
    return (item for item in list(result)) if isinstance(result, GeneratorType) else result


class Driver:
    async def do(self, action: Callable[..., R], *args: Any) -> R:
        """Something of the gate's, which may block, and is never abandoned halfway."""
        return action(*args)

    async def before(self, gate: Gate, call: Call) -> Ruling:
        try:
            return gate.before(call)
        except BaseException:  # Ctrl-C, perhaps just after the intent was recorded
            gate.stop(call)
            raise

    async def wait(self, gate: Gate, call: Call, until: float) -> bool:
        return wait_for_news(gate, call, until)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[..., Any], args: Any, kwargs: Json) -> Ended:
        """The user's own code: a tool, a check or a lookup."""
        try:
            result = function(*args, **kwargs)
            if isinstance(result, CoroutineType):
                from stayhand.decorator.awaiting import run_apart

                result = run_apart(result)
            return finished(result), None
        except BaseException as error:
            return None, error

    async def call_aside(self, function: Callable[..., Any], args: Any, kwargs: Json) -> Ended:
        """The user's code, where it may block although the tool itself does not."""
        return await self.call(function, args, kwargs)


BLOCKING = Driver()
