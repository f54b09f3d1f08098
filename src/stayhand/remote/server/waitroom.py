"""Remote calls that wait for a person. Each costs a socket and a task: no thread, and no database connection."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from stayhand.calls.waiting import Waiting
from stayhand.core.errors import StoreError
from stayhand.inbox.presence import HEARTBEAT_SECONDS
from stayhand.record.feed import Feed
from stayhand.remote.server import transaction
from stayhand.remote.wire import LONGEST_WAIT_SECONDS
from stayhand.store.base import Store

MAX_WAITS = 20_000
_BEAT_SECONDS = HEARTBEAT_SECONDS * 0.6  # before any one look would find its own heartbeat due


class Waitroom:
    """It lives on one event loop. `aside` runs a function that blocks on another thread."""

    def __init__(self, store: Store, feed: Feed, aside: Callable[..., Awaitable[Any]]) -> None:
        self._store, self._feed, self._aside = store, feed, aside
        self._waiting = Waiting(store, feed)
        self._present: dict[asyncio.Event, str] = {}
        self._unbeaten: set[str] = set()
        self._beating: asyncio.Task[None] | None = None
        self._closed = False

    def __len__(self) -> int:
        return len(self._present)

    async def wait(self, agent: str, op: str, seconds: float) -> bool:
        """True as soon as the gate may have something new to say of the call."""
        if self._closed or len(self) >= MAX_WAITS:
            raise StoreError("STORE_BUSY", "This server is stopping, or holds all the waits that it can.")
        loop = asyncio.get_running_loop()
        deadline = loop.time() + min(seconds, LONGEST_WAIT_SECONDS)
        request, delay = await self._aside(self._first_look, agent, op)
        if request is None:
            await asyncio.sleep(min(delay, seconds))
            return True
        woken = asyncio.Event()
        self._present[woken] = op
        self._unbeaten.add(op)
        if self._beating is None or self._beating.done():
            self._beating = loop.create_task(self._beat())
        try:
            with self._feed.listen(request, lambda: loop.call_soon_threadsafe(woken.set)):
                while not self._closed:
                    if (await self._aside(self._waiting.look, op))[0] != request:
                        return True
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(deadline):
                            await woken.wait()
                    if not woken.is_set():
                        break
                    woken.clear()
            return False
        finally:
            del self._present[woken]

    def close(self) -> None:
        """Send everyone away, to come back to this server or another."""
        self._closed = True
        for woken in self._present:
            woken.set()

    def _first_look(self, agent: str, op: str) -> tuple[str | None, float]:
        with self._store.read() as tx:
            transaction.require_own_operation(tx, agent, op)
        return self._waiting.look(op)

    async def _beat(self) -> None:
        """One transaction carries the heartbeats of all who are here, or came and went since the last."""
        while self._present or self._unbeaten:
            await asyncio.sleep(_BEAT_SECONDS)
            ops, self._unbeaten = [*self._unbeaten.union(self._present.values())], set()
            with suppress(StoreError):
                await self._aside(self._save_beats, ops)

    def _save_beats(self, ops: list[str]) -> None:
        with self._store.write(durable=False) as tx:
            for start in range(0, len(ops), 500):
                some = ops[start : start + 500]
                sql = (
                    f"UPDATE waiters SET beat = ? WHERE project = ? AND op IN ({', '.join('?' * len(some))})"
                )
                tx.run(sql, (tx.now, tx.project, *some))
