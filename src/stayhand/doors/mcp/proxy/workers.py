"""Threads that are kept for the next job, because starting one costs more than relaying a message."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from stayhand.core.text import visible

_IDLE_SECONDS = 60
Job = Callable[[], object]


def log(text: str) -> None:
    """Tell the person, on stderr, which MCP clients keep as the server's log."""
    try:
        sys.stderr.write(f"stayhand: {visible(text)}\n")
        sys.stderr.flush()
    except (OSError, ValueError):  # the log is closed, which is no reason to stop relaying
        pass


def background(job: Job) -> threading.Thread:
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread


class Workers:
    """A job never queues behind another: it may be a call that waits for days. But see `take_next`."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._idle: list[SimpleQueue[Job]] = []
        self._own = threading.local()
        self.busy = 0

    def run(self, job: Job) -> None:
        with self._changed:
            inbox = self._idle.pop() if self._idle else None
            if inbox is None:
                fresh = inbox = SimpleQueue()
                background(lambda: self._work(fresh))
            self.busy += 1
        inbox.put(job)

    def take_next(self) -> None:
        """From a job that the next would have to wait for anyway: let that queue here, and wake no other thread."""
        with self._changed:
            self._idle.append(self._own.inbox)
        self._own.inbox = None

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self.busy, seconds)

    def _work(self, inbox: SimpleQueue[Job]) -> None:
        while True:
            try:
                job = inbox.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._changed:
                    if inbox in self._idle:
                        self._idle.remove(inbox)
                        return
                continue
            self._own.inbox = inbox
            try:
                job()
            except Exception as error:  # its text could hold a payload
                log(f"A job of the proxy failed with {type(error).__name__}.")
            del job
            with self._changed:
                if self._own.inbox:
                    self._idle.append(inbox)
                self.busy -= 1
                if not self.busy:
                    self._changed.notify_all()
