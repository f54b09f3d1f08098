"""Calling the user's own code from the loop round the gate, without an event loop."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from types import CoroutineType, GeneratorType
from typing import TypeVar

from stayhand.calls import flow

R = TypeVar("R")
# A result, or what was raised. As a value it crosses coroutines unchanged, which StopIteration would not.
Ended = tuple[object, BaseException | None]


class Yielded(list[object]):
    """What a generator gave, which the tool's caller gets as a generator again."""


def finished(result: object) -> object:
    """A generator does its work when it is read, which must be while the call is still guarded."""
    return Yielded(result) if isinstance(result, GeneratorType) else result


def in_own_thread(action: Callable[[], R]) -> Future[R]:
    """For what may take days, and so must neither fill a pool nor keep the process alive."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="stayhand-wait", daemon=True).start()
    return future


class Driver(flow.Driver):
    async def call(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Ended:
        """The user's own code: a tool, a check or a lookup."""
        try:
            result = function(*args, **kwargs)
            if isinstance(result, CoroutineType):
                import asyncio

                # This thread may already have a running loop.
                result = in_own_thread(partial(copy_context().run, asyncio.run, result)).result()
            return finished(result), None
        except BaseException as error:
            return None, error

    async def call_aside(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Ended:
        """The user's code, where it may block although the tool itself does not."""
        return await self.call(function, args, kwargs)


BLOCKING = Driver()
