"""Hearing of new events from any process. One thread follows the chain, however many listen."""

from __future__ import annotations

import _thread
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from stayhand.core.errors import StoreError
from stayhand.store.base import Store

if TYPE_CHECKING:
    from threading import Thread

Listener = Callable[[], object]


class Feed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = _thread.allocate_lock()
        self._listeners: dict[str | None, list[Listener]] = {}
        self._thread: Thread | None = None

    @contextmanager
    def listen(self, about: str | None, listener: Listener) -> Iterator[None]:
        """Call `listener`, on the feed's thread, after each event about an id (None: after any event).

        Look at the state once inside the block: nothing that happens after that is missed. A listener may
        also be called when nothing has changed.
        """
        if self._pid != os.getpid():  # the thread did not come along into a forked child
            self._reset()
        with self._lock:
            self._listeners.setdefault(about, []).append(listener)
            if not (self._thread and self._thread.is_alive()):
                import threading

                self._thread = threading.Thread(target=self._follow, name="stayhand-feed", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._listeners[about].remove(listener)
                if not self._listeners[about]:
                    del self._listeners[about]

    def _follow(self) -> None:
        seen: int | None = None
        while True:
            try:
                seen, news = self._news(seen)
            except StoreError:
                seen, news = None, set()
                time.sleep(0.5)
            with self._lock:
                if not self._listeners:
                    self._thread = None
                    return
                due = [
                    listener
                    for about in (self._listeners if news is None else news)
                    for listener in self._listeners.get(about, ())
                ]
            for listener in due:
                with suppress(Exception):  # such as an event loop that has closed: the others must still hear
                    listener()
            with suppress(StoreError):
                self._store.pause()

    def _news(self, seen: int | None) -> tuple[int, set[str | None] | None]:
        """The chain's tip, and what the events since `seen` were about. None means that anything may be new."""
        with self._store.read() as tx:
            if seen is None or not 0 <= tx.head.seq - seen <= 10_000:
                return tx.head.seq, None
            if tx.head.seq == seen:
                return seen, set()
            rows = tx.all("SELECT about FROM events WHERE project = ? AND seq > ?", (tx.project, seen))
            return tx.head.seq, {None, *(row["about"] for row in rows)}
