"""Driving the path of a call from asyncio. The gate blocks on disks and locks, so it runs in threads."""

from __future__ import annotations

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar

from stayhand.calls.protocol import Call, Gate, Ruling
from stayhand.core.values import Json
from stayhand.decorator.blocking import Driver, Ended, finished, wait_for_news

R = TypeVar("R")


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    # Not the loop's own pool, which waiting synchronous tools can fill. A forked child needs its own.
    return ThreadPoolExecutor(8, thread_name_prefix="stayhand")


async def off_loop(action: Callable[..., R], *args: Any) -> R:
    """Run an action in a thread. If the task is cancelled meanwhile, the action still runs to its end."""
    job = asyncio.wrap_future(_pool(os.getpid()).submit(action, *args))
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.shield(job)
        raise


def _in_own_thread(action: Callable[[], R]) -> Future[R]:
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


def run_apart(coroutine: Coroutine[Any, Any, R]) -> R:
    """Finish a coroutine from synchronous code, whose thread may already have a running loop."""
    return _in_own_thread(partial(copy_context().run, asyncio.run, coroutine)).result()


class AsyncDriver(Driver):
    async def do(self, action: Callable[..., R], *args: Any) -> R:
        return await off_loop(action, *args)

    async def before(self, gate: Gate, call: Call) -> Ruling:
        deciding = _pool(os.getpid()).submit(gate.before, call)
        try:
            return await asyncio.shield(asyncio.wrap_future(deciding))
        except asyncio.CancelledError:
            await off_loop(_withdraw, gate, call, deciding)
            raise

    async def wait(self, gate: Gate, call: Call, until: float) -> bool:
        over = threading.Event()
        try:
            return await asyncio.wrap_future(
                _in_own_thread(partial(wait_for_news, gate, call, until, over.is_set))
            )
        finally:
            over.set()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[..., Any], args: Any, kwargs: Json) -> Ended:
        try:
            result = function(*args, **kwargs)
            return finished(await result if inspect.iscoroutine(result) else result), None
        except BaseException as error:
            return None, error

    async def call_aside(self, function: Callable[..., Any], args: Any, kwargs: Json) -> Ended:
        if inspect.iscoroutinefunction(function):
            return await self.call(function, args, kwargs)

        async def in_thread() -> Any:
            result = await asyncio.to_thread(function, *args, **kwargs)
            return await result if inspect.iscoroutine(result) else result

        return await self.call(in_thread, (), {})


def _withdraw(gate: Gate, call: Call, deciding: Future[Ruling]) -> None:
    """Undo a decision that came after its caller was cancelled: the tool was never started."""
    wait([deciding])
    gate.stop(call)


AWAITING = AsyncDriver()
