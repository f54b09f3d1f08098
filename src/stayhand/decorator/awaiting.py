"""Driving the path of a call from asyncio. The gate blocks on disks and locks, so it runs in threads."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

from stayhand.calls.protocol import Call, Gate, Ruling
from stayhand.decorator.blocking import Driver, Ended, finished, in_own_thread

R = TypeVar("R")


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    # Not the loop's own pool, which waiting synchronous tools can fill. A forked child needs its own.
    return ThreadPoolExecutor(8, thread_name_prefix="stayhand")


async def off_loop(action: Callable[..., R], *args: object) -> R:
    """Run an action in a thread. If the task is cancelled meanwhile, the action still runs to its end."""
    job = asyncio.wrap_future(_pool(os.getpid()).submit(action, *args))
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.shield(job)
        raise


class AsyncDriver(Driver):
    async def do(self, action: Callable[..., R], *args: object) -> R:
        return await off_loop(action, *args)

    async def before(self, gate: Gate, call: Call) -> Ruling:
        deciding = _pool(os.getpid()).submit(gate.before, call)
        try:
            return await asyncio.shield(asyncio.wrap_future(deciding))
        except asyncio.CancelledError:
            await off_loop(_withdraw, gate, call, deciding)
            raise

    async def wait(self, gate: Gate, call: Call, seconds: float) -> bool:
        return await asyncio.wrap_future(in_own_thread(partial(gate.wait, call, seconds)))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Ended:
        try:
            result = function(*args, **kwargs)
            return finished(await result if inspect.iscoroutine(result) else result), None
        except BaseException as error:
            return None, error

    async def call_aside(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Ended:
        if inspect.iscoroutinefunction(function):
            return await self.call(function, args, kwargs)

        async def in_thread() -> object:
            result = await asyncio.to_thread(function, *args, **kwargs)
            return await result if inspect.iscoroutine(result) else result

        return await self.call(in_thread, (), {})


def _withdraw(gate: Gate, call: Call, deciding: Future[Ruling]) -> None:
    """Undo a decision that came after its caller was cancelled: the tool was never started."""
    wait([deciding])
    gate.stop(call)


AWAITING = AsyncDriver()
