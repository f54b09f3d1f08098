"""Sleeping until a request is answered, with heartbeats."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from stayhand.core.errors import StoreError
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import HEARTBEAT_SECONDS
from stayhand.record.feed import Feed
from stayhand.store.base import Store

if TYPE_CHECKING:
    from threading import Event


class Waiting:
    def __init__(self, store: Store, feed: Feed) -> None:
        self._store = store
        self._feed = feed
        self._sleepers: dict[str, Event] = {}

    def wait(self, op: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        import threading

        woken = self._sleepers[op] = threading.Event()
        try:
            request, delay = self.look(op)
            if request is None:
                woken.wait(min(delay, seconds))
                return True
            with self._feed.listen(request, woken.set):
                while self.look(op)[0] == request:
                    if (left := deadline - time.monotonic()) <= 0:
                        return False
                    woken.wait(min(left, HEARTBEAT_SECONDS))
                    woken.clear()
            return True
        except StoreError:  # the request is still there, and the caller comes back
            woken.wait(max(0, min(1, deadline - time.monotonic())))
            return False
        finally:
            self._sleepers.pop(op, None)

    def look(self, op: str) -> tuple[str | None, float]:
        """The open request that a call waits on; or None, and how long to pause before asking the gate again.

        It sends the call's heartbeat when that is due.
        """
        with self._store.read() as tx:
            waiter = waiters.find(tx, op)
            request = requests.find(tx, waiter["request"]) if waiter else None
        if waiter is None or request is None:
            return None, 0
        if request["decided_at"] is not None:
            # Answered, but behind an identical call. The longer that takes, the less often this one looks.
            return None, min(0.5, max(0.005, (tx.now - request["decided_at"]) / 10_000))
        if abs(tx.now - waiter["beat"]) >= HEARTBEAT_SECONDS * 900:
            with self._store.write(durable=False) as tx:
                waiters.beat(tx, op)
        return request["id"], 0

    def interrupt(self, op: str) -> None:
        if woken := self._sleepers.get(op):
            woken.set()
