"""Identical calls that wait together in one run are a client's retries: one runs, and the others get its ending.

The gate says which one ran. No result is ever stored, so an ending reaches only the twins in the same process.
"""

from __future__ import annotations

import os
from weakref import WeakValueDictionary


class Twins:
    """The calls of this process that wait on one request. It lasts as long as one of them does."""

    def __init__(self) -> None:
        self.running: set[str] = set()  # the operations that have waited, and not yet ended
        self.endings: dict[str, object] = {}

    def end(self, op: str, ending: object) -> None:
        self.endings[op] = ending
        self.running.discard(op)


_waiting: WeakValueDictionary[tuple[int, str], Twins] = WeakValueDictionary()


def join(request: str) -> Twins:
    return _waiting.setdefault((os.getpid(), request), Twins())
